\i test/support/regress.sql

CREATE TABLE usage (customer int, units int);
INSERT INTO usage SELECT n % 2, n FROM generate_series(1, 100) n;
\set totals 'SELECT customer, sum(units), count(DISTINCT units) FROM usage GROUP BY 1'

BEGIN;
SELECT reads(format($$ SELECT rollup.create('totals', %L, 'manual', populate => false) $$, :'totals'), 'usage');
COMMIT;
INSERT INTO definitions VALUES ('totals', :'totals');
SELECT state, last_refresh_at, (SELECT count(*) FROM totals) AS stored FROM rollup.status;

-- What is captured before the fill is not counted twice, and a fill that rolls back is still to do.
INSERT INTO usage VALUES (2, 1);
BEGIN;
SELECT * FROM settle();
ROLLBACK;
SELECT state FROM rollup.status;
SELECT * FROM settle();
DELETE FROM usage WHERE units = 1;
SELECT * FROM settle();

-- The end of an empty chain is read through, and filled, from the base table.
SELECT rollup.create('large', 'SELECT * FROM usage WHERE units > 90', 'manual', populate => false);
SELECT rollup.create('overall', 'SELECT sum(units) FROM large', 'manual', populate => false);
SELECT (SELECT count(*) FROM overall) AS stored, (TABLE overall_live) AS live;
SELECT method FROM rollup.refresh('overall');
SELECT (TABLE overall) AS stored, array_agg(DISTINCT state) AS states FROM rollup.status;

-- No refresh stays on show, whether it ended well or not.
SELECT rollup.create('broken', 'SELECT sum(1 / (units - 50)) FROM usage', 'manual', populate => false);
SELECT method FROM rollup.refresh('broken');
SELECT count(*) FROM rollup.progress;
