-- The live view is exact wherever a view can be read.
\i test/support/regress.sql

CREATE TABLE usage (id int PRIMARY KEY, customer int NOT NULL, units int);
INSERT INTO usage SELECT n, n % 5000, 1 FROM generate_series(1, 10000) n;
SELECT define('totals', 'SELECT customer, sum(units) AS units FROM usage GROUP BY 1');
ANALYZE;
UPDATE usage SET units = 10 WHERE id = 7;
DELETE FROM usage WHERE customer = 8;
INSERT INTO usage VALUES (0, 9000, 5);

-- Conditions on keys and on measures, which see the merged value.
SELECT * FROM totals_live WHERE customer IN (6, 7, 8, 9000) ORDER BY 1;
SELECT * FROM totals_live WHERE units > 2 ORDER BY 1;
SELECT * FROM totals_live WHERE customer = 7 AND units = 2;
SELECT * FROM totals_live WHERE customer = 7::bigint OR customer > 4998.5 ORDER BY 1;
SELECT count(*) FROM totals_live WHERE customer = 5000000000 OR customer IS NULL;

-- A condition on the key reaches the index: few rows are read from any table, of the 5000 that are stored.
CREATE TABLE wanted (customer int);
INSERT INTO wanted VALUES (7), (8), (9000), (NULL), (7);
ANALYZE wanted;
SELECT statement, reads(statement) < 100 AS cheap
FROM (VALUES ('SELECT * FROM totals_live WHERE customer = 7'),
             ('SELECT * FROM totals_live WHERE customer IN (1, 7, 8)'),
             ('SELECT * FROM totals_live WHERE customer BETWEEN 5 AND 10'),
             ('SELECT * FROM totals_live WHERE customer = (SELECT min(customer) FROM wanted)'),
             ('SELECT * FROM wanted JOIN totals_live USING (customer)'),
             ('SELECT * FROM totals_live LIMIT 3'),
             ('SELECT * FROM totals_live')) v (statement);
SELECT * FROM wanted LEFT JOIN totals_live USING (customer) ORDER BY 1;
SELECT customer, (SELECT units FROM totals_live t WHERE t.customer = wanted.customer) FROM wanted ORDER BY 1;
SELECT a.customer, b.units FROM totals_live a JOIN totals_live b ON b.customer = a.units WHERE a.customer = 7;
SELECT * FROM totals_live ORDER BY units DESC, customer LIMIT 3;

-- Changes to other groups are passed over, but not those that come through a join.
CREATE TABLE regions (customer int, region text);
INSERT INTO regions VALUES (7, 'north'), (8, 'south');
SELECT define('regional', 'SELECT region, customer, count(*) FROM usage JOIN regions USING (customer) GROUP BY 1, 2');
BEGIN;
INSERT INTO usage VALUES (-1, 8, 1);
UPDATE regions SET region = 'east' WHERE customer = 8;
SELECT condition, difference('(SELECT * FROM regional_live WHERE ' || condition || ')', format('SELECT * FROM (%s) q WHERE %s', query, condition))
FROM definitions, unnest(ARRAY['customer = 7', 'customer = 8::bigint', 'customer > 7', $$ region = 'south' $$, $$ region < 'north' $$,
                               $$ customer = ANY ('{7, 8}') AND count > 0 AND region = 'east' $$, 'customer = (SELECT NULL::int)']) condition
WHERE name = 'regional';
ROLLBACK;
SELECT rollup.drop('regional');

-- One plan serves pending changes, none, and a pending rebuild.
SET plan_cache_mode = force_generic_plan;
PREPARE one(int) AS SELECT units FROM totals_live WHERE customer = $1;
EXECUTE one(7);
SELECT method FROM rollup.refresh('totals', 'incremental');
EXECUTE one(7);
TRUNCATE usage;
INSERT INTO usage VALUES (1, 7, 1), (2, 8, 2), (3, 9, 3);
EXECUTE one(7);
SELECT method FROM rollup.refresh('totals');
RESET plan_cache_mode;

-- A cursor keeps its snapshot through later writes and a refresh, and can go back.
BEGIN;
UPDATE usage SET units = 10 WHERE id = 1;
DECLARE unopened CURSOR FOR SELECT sum(units) FROM totals_live;
DECLARE opened SCROLL CURSOR WITH HOLD FOR SELECT units > 0 AND units <= 10 AS as_declared FROM totals_live;
FETCH opened;
UPDATE usage SET units = units * 100;
SELECT method FROM rollup.refresh('totals', 'incremental');
FETCH unopened;
FETCH opened;
FETCH PRIOR FROM opened;
COMMIT;
FETCH ALL FROM opened;
CLOSE opened;

-- Reading writes nothing.
INSERT INTO usage VALUES (4, 7, 4);
BEGIN READ ONLY;
TABLE totals_live ORDER BY 1;
SELECT pg_current_xact_id_if_assigned();
COMMIT;

COPY (SELECT * FROM totals_live ORDER BY 1) TO stdout;
\set VERBOSITY sqlstate
DELETE FROM totals_live;
\set VERBOSITY default

-- A parallel plan would be the cheapest here.
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT count(*), sum(t.units) FROM usage JOIN totals_live t USING (customer);
