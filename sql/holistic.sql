-- An aggregate that needs all rows of a group is recomputed, for the touched groups alone.
\i test/support/regress.sql

CREATE TABLE requests (id int PRIMARY KEY, route int, ms int, bytes int);
INSERT INTO requests SELECT n, nullif(n % 1000, 0), n / 1000 * 10, 1 FROM generate_series(0, 4999) n;
CREATE INDEX ON requests (route);
ANALYZE requests;
SELECT define('latency', $$
    SELECT route, sum(bytes), percentile_cont(0.5) WITHIN GROUP (ORDER BY ms) AS median,
           percentile_disc('{0.25,1}'::float8[]) WITHIN GROUP (ORDER BY ms DESC) AS marks,
           mode() WITHIN GROUP (ORDER BY ms), rank(25) WITHIN GROUP (ORDER BY ms)
    FROM requests GROUP BY 1 $$);
SELECT define('lists', $$
    SELECT route, string_agg(ms::text, '<' ORDER BY id DESC), array_agg(DISTINCT ms ORDER BY ms),
           json_agg(id ORDER BY id) FILTER (WHERE ms > 30), jsonb_object_agg(id, ms) FILTER (WHERE ms < 10)
    FROM requests GROUP BY 1 $$);

-- The NULL group changes, one goes and one comes.
UPDATE requests SET ms = 40 WHERE id = 0;
DELETE FROM requests WHERE route = 2;
INSERT INTO requests VALUES (5000, 1000, 7, 1);
SELECT reads('TABLE latency_live', 'requests') BETWEEN 1 AND 20 AS few;
SELECT * FROM settle();
SELECT * FROM latency WHERE route IS NULL OR route IN (1, 2, 1000) ORDER BY 1;
SELECT * FROM lists WHERE route IS NULL OR route IN (1, 2, 1000) ORDER BY 1;

-- A change to the sort key alone is a change.
UPDATE requests SET id = 6000 WHERE id = 1;
SELECT * FROM settle('lists');
SELECT string_agg FROM lists WHERE route = 1;

-- The sum does not make the source be read because the median stands beside it.
UPDATE requests SET bytes = 5 WHERE route = 3;
SELECT reads('TABLE latency_live', 'requests');
SELECT * FROM settle('latency');

-- A direct argument may read the group's key.
SELECT define('ranks', 'SELECT route, rank(route) WITHIN GROUP (ORDER BY ms) FROM requests GROUP BY 1');
DELETE FROM requests WHERE route = 25 AND ms = 0;
SELECT * FROM settle('ranks');
SELECT * FROM ranks WHERE route IN (25, 26) ORDER BY 1;

-- A user's aggregate is never taken for the built-in one of its name.
CREATE SCHEMA mine;
CREATE AGGREGATE mine.sum(int) (SFUNC = int4mul, STYPE = int, INITCOND = '1');
CREATE TABLE factors (n int);
INSERT INTO factors VALUES (2), (3);
SET search_path = public, mine, pg_catalog, judge;
SELECT define('product', 'SELECT sum(n) AS product, pg_catalog.sum(n) FROM factors');
SET search_path = public, judge;
INSERT INTO factors VALUES (7);
TABLE product_live;
SELECT method FROM rollup.refresh('product', 'incremental');
TABLE product;

-- With no rows it has its initial value.
DELETE FROM factors;
TABLE product_live;
SELECT rows_written FROM rollup.refresh('product', 'incremental');
TABLE product;

SET client_min_messages = warning;
DROP SCHEMA mine CASCADE;
