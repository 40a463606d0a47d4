\i test/support/regress.sql

CREATE TABLE usage (customer int, day int, units int);
INSERT INTO usage VALUES (1, 1, 10), (2, 1, 20), (NULL, 1, 30), (1, 2, 40);
\set daily 'SELECT customer, day, sum(units) AS units FROM usage GROUP BY 1, 2'
SELECT rollup.create('daily', :'daily', 'manual');
SELECT rollup.create('overall', 'SELECT sum(units) FROM daily', 'manual');

-- A seal takes in what is pending. From here on the rollup is judged by that day's rows and the query's other days.
INSERT INTO usage VALUES (1, 1, 1);
SELECT rollup.seal('daily', 'day <= 1');
CREATE TABLE invoiced AS SELECT * FROM (:daily) q WHERE day <= 1;
INSERT INTO definitions VALUES ('daily', 'TABLE invoiced UNION ALL SELECT * FROM (' || :'daily' || ') q WHERE day > 1');

-- A late row, a lost group, a group that was absent, and a row that moves out into the open.
INSERT INTO usage VALUES (NULL, 1, 5), (3, 0, 7);
DELETE FROM usage WHERE customer = 2;
UPDATE usage SET day = 3 WHERE units = 1;
SELECT * FROM settle();
SELECT * FROM rollup.late('daily') ORDER BY key;
SELECT key FROM rollup.late('daily', 'customer IS NULL');
SELECT key, rollup.is_sealed('daily', key)
FROM unnest('{"{\"customer\": 9, \"day\": 0}", "{\"customer\": null, \"day\": 1}", "{\"customer\": 1, \"day\": 2}",
              "{\"customer\": 1, \"day\": null}"}'::jsonb[]) key;

-- Totals outlive their raw rows, through every kind of rebuild, and downstream too.
SELECT method, rows_written FROM rollup.refresh('daily', 'full');
BEGIN;
TRUNCATE usage;
TABLE overall_live;
SELECT * FROM settle();
SELECT method FROM rollup.refresh('overall', 'incremental');
TABLE overall;
ROLLBACK;

-- Unsealing a part leaves the rest sealed, the NULL key included. Only losing a row needs force.
SELECT rollup.unseal('daily', 'customer IN (1, 3)');
SELECT rollup.unseal('daily', 'customer = 2');
SELECT key FROM rollup.late('daily') ORDER BY key;
SELECT rollup.unseal('daily', 'customer = 2', force => true);
TABLE daily ORDER BY 1, 2;
SELECT name, predicate FROM rollup.seals;
SELECT rollup.unseal('daily', 'true');
UPDATE definitions SET query = :'daily';
UPDATE usage SET units = units + 1;
SELECT *, (SELECT count(*) FROM rollup.seals) AS seals FROM settle();

-- Predicates that are refused.
\set VERBOSITY terse
SELECT rollup.seal('daily', 'units > 1');
SELECT rollup.seal('daily', 'day < extract(day FROM now())');
SELECT rollup.seal('daily', 'day IN (SELECT 1)');
SELECT rollup.seal('daily', 'day = 1 ORDER BY 1');
SELECT rollup.seal('daily', '');
SELECT rollup.seal('daily', NULL);
\set VERBOSITY sqlstate
SELECT rollup.seal('daily', 'day');
SELECT rollup.seal('daily', 'count(*) > 1');
SELECT rollup.seal('daily', 'true) OR (true');
SELECT rollup.seal('daily', 'day = 1; SELECT 1');
\set VERBOSITY default
SELECT count(*) FROM rollup.seals;

-- Seals add up, one for each day.
TRUNCATE usage;
INSERT INTO usage SELECT 1, n, 1 FROM generate_series(1, 1010) n;
SELECT count(rollup.seal('daily', 'day = ' || n || ' -- invoiced')) FROM generate_series(1, 1000) n;
UPDATE usage SET units = 2;
SELECT method, rows_written FROM rollup.refresh('daily', 'incremental');
SELECT rollup.unseal('daily', 'day = 500');
SELECT units, count(*), bool_and(rollup.is_sealed('daily', to_jsonb(d))) AS sealed FROM daily d GROUP BY 1 ORDER BY 1;

-- A rollup without keys is sealed whole. A subtotal is sealed apart from what it sums.
SELECT rollup.seal('overall', 'true');
SELECT rollup.create('subtotals', 'SELECT customer, sum(units) FROM usage GROUP BY ROLLUP (1)', 'manual');
SELECT rollup.seal('subtotals', 'customer IS NULL');
UPDATE usage SET units = 3;
SELECT * FROM rollup.late('overall');
TABLE subtotals_live ORDER BY 1;
