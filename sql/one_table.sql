-- Where the visible columns hold all that a group needs, the rollup has no table for its stage.
\i test/support/regress.sql

CREATE DOMAIN code AS int CHECK (VALUE > 0);
CREATE TABLE usage (id int, customer code, plan varchar(5), units int NOT NULL, big bigint NOT NULL DEFAULT 1,
                    price numeric(12, 2) NOT NULL, paid money NOT NULL DEFAULT 1, free numeric NOT NULL DEFAULT 1, tip int);
INSERT INTO usage (id, customer, plan, units, price)
VALUES (1, 1, 'a', 1, 1.5), (2, 1, 'a', 2, 2.5), (3, 2, NULL, 4, -1), (4, 2, 'b', 8, 0);
CREATE VIEW stages AS
SELECT d.name, count(c.oid) FROM definitions d
LEFT JOIN pg_class c ON c.relkind = 'r' AND c.relname LIKE 'r' || to_regclass(d.name)::oid || '\_stage%' GROUP BY 1 ORDER BY 1;

SELECT name, define(name, 'SELECT ' || list || ' FROM usage ' || rest) FROM (VALUES
    ('sums', 'sum(price) AS price, count(*), sum(units) AS units, plan, sum(big) AS big, sum(paid) AS paid', 'GROUP BY plan'),
    ('counts', 'plan, count(units), count(*) AS again, count(tip) AS tips', 'GROUP BY 1'),
    ('median', 'plan, count(*), percentile_disc(0.5) WITHIN GROUP (ORDER BY units)', 'GROUP BY 1'),
    ('everything', 'count(*)', ''),
    ('no_count', 'plan, sum(units)', 'GROUP BY 1'),
    ('no_key', 'count(*), sum(units)', 'GROUP BY plan'),
    ('nullable', 'plan, count(*), sum(tip)', 'GROUP BY 1'),
    ('any_scale', 'plan, count(*), sum(free)', 'GROUP BY 1'),
    ('filtered', 'plan, count(*), sum(units) FILTER (WHERE id > 2)', 'GROUP BY 1'),
    ('some_groups', 'plan, count(*), sum(units)', 'GROUP BY 1 HAVING count(*) > 1'),
    ('total', 'count(*), sum(units)', ''),
    ('by_domain', 'customer, count(*)', 'GROUP BY 1'),
    ('outer_join', 'u.plan, count(*), sum(o.units)', 'u LEFT JOIN usage o ON o.id = u.id + 3 GROUP BY 1')) v (name, list, rest);
-- The median's table is for large groups alone.
TABLE stages;

UPDATE usage SET price = price + 0.25, units = units * 10 WHERE id IN (1, 3);
INSERT INTO usage (id, plan, units, price, big) VALUES (5, 'c', 0, 0, 9223372036854775807), (6, 'c', 0, 0, 1);
DELETE FROM usage WHERE id = 4;
SELECT * FROM settle();
TABLE sums ORDER BY plan;
DELETE FROM usage;
SELECT * FROM settle() WHERE (live, stored) <> ('right', 'right');
SELECT count(rollup.drop(name)) FROM definitions WHERE name <> 'sums';
DELETE FROM definitions WHERE name <> 'sums';

-- Changes that cancel write nothing.
INSERT INTO usage (id, plan, units, price) VALUES (1, 'a', 1, 1), (2, 'a', 2, 2), (3, 'b', 3, 3);
SELECT * FROM settle();
UPDATE usage SET units = 3 - units WHERE plan = 'a';
SELECT * FROM settle();

-- A NaN hides the sum, so its group is read again when one goes.
INSERT INTO usage (id, plan, units, price) VALUES (4, 'a', 1, 'NaN'), (5, 'a', 1, 'NaN'), (6, 'c', 1, 'NaN');
SELECT * FROM settle();
UPDATE usage SET units = 7, price = price * 2 WHERE plan = 'a';
SELECT * FROM settle();
DELETE FROM usage WHERE id IN (4, 6);
SELECT * FROM settle();
UPDATE usage SET price = 0.5 WHERE id = 5;
SELECT * FROM settle();
SELECT plan, price FROM sums ORDER BY 1;

-- A rollup reads it, and a user's unique index takes two rows that trade values.
SELECT define('above', 'SELECT count(*), sum(units) FROM sums');
CREATE UNIQUE INDEX ON sums (count);
UPDATE usage SET plan = 'b' WHERE id IN (1, 2);
SELECT * FROM settle('sums');
DROP INDEX sums_count_idx;
UPDATE usage SET units = units + 1;
SELECT * FROM above_live, (SELECT sum(units) FROM usage) query;
SELECT * FROM settle('sums') UNION ALL SELECT * FROM settle('above');
SELECT rollup.drop('above');
DELETE FROM definitions WHERE name = 'above';

-- A sealed row stays, though its group loses more rows than it counted.
SELECT rollup.seal('sums', $$ plan = 'a' $$);
INSERT INTO usage (id, plan, units, price) VALUES (7, 'a', 1, 1), (8, 'a', 1, 'NaN');
SELECT method, rows_written FROM rollup.refresh('sums', 'incremental');
DELETE FROM usage WHERE plan = 'a';
SELECT plan, count, price FROM sums_live ORDER BY 1;
SELECT method, rows_written FROM rollup.refresh('sums', 'incremental');
SELECT rollup.unseal('sums', 'true', force => true);
SELECT * FROM settle();

-- Without the constraint it is built again with a stage, and the other way round.
ALTER TABLE usage ALTER units DROP NOT NULL;
INSERT INTO usage (id, plan, price) VALUES (9, 'd', 1);
BEGIN;
SELECT * FROM settle();
SELECT mode FROM pg_locks WHERE relation = 'usage'::regclass AND pid = pg_backend_pid();
COMMIT;
TABLE stages;
DELETE FROM usage WHERE id = 9;
ALTER TABLE usage ALTER units SET NOT NULL;
SELECT * FROM settle();
TABLE stages;

-- Parallel workers hand over a NaN and the scale.
INSERT INTO usage (id, plan, units, price) SELECT n, n % 3, 1, CASE n WHEN 9999 THEN numeric 'NaN' ELSE 1 END
FROM generate_series(10, 20000) n;
ANALYZE usage;
SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT method FROM rollup.refresh('sums', 'full');
RESET parallel_setup_cost;
SELECT plan, price FROM sums ORDER BY 1;

-- The planner answers from it, whatever its own row security.
UPDATE usage SET price = 5 WHERE id IN (10, 9999);
ALTER TABLE sums ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE ROLE regress_reader;
GRANT SELECT ON usage, definitions TO regress_reader;
\i test/support/rewrite.sql
SET ROLE regress_reader;
SELECT * FROM answer(
    'SELECT plan, sum(price), avg(price) AS mean, count(price) FROM usage GROUP BY 1',
    'SELECT sum(units), avg(units), sum(big) AS big, sum(paid) AS paid FROM usage',
    $$ SELECT sum(units), avg(price), count(units) FROM usage WHERE plan = 'none' $$,
    $$ SELECT sum(price) FILTER (WHERE plan > 'x') FROM usage $$,
    'SELECT count(tip) FROM usage');
RESET ROLE;
DROP OWNED BY regress_reader;
DROP ROLE regress_reader;
