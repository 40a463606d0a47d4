-- Rollups move to the table or view that has taken the place of their source.
\i test/support/regress.sql

CREATE TABLE usage (customer int, unread text, units int);
CREATE TABLE customers (id int, region text);
INSERT INTO usage VALUES (1, 'a', 10), (2, 'b', 20), (2, 'c', 5);
INSERT INTO customers VALUES (1, 'north'), (2, 'south');
CREATE VIEW paid (who, units) WITH (security_barrier) AS SELECT customer, units FROM usage WHERE units > 5;
CREATE VIEW paid_again AS TABLE paid;
CREATE VIEW bystander AS SELECT customer FROM usage;
SELECT define('totals', 'SELECT customer, sum(units) FROM usage GROUP BY 1'),
       define('grand', 'SELECT sum(sum) FROM totals'),
       define('nested', 'WITH usage AS (SELECT customer FROM usage) SELECT region FROM customers
                         WHERE id IN (TABLE usage) AND EXISTS (SELECT FROM public.usage u WHERE u.customer = id)'),
       define('viewed', 'SELECT who, count(*) FROM paid_again GROUP BY 1'),
       define('bills', 'SELECT customer, max(units) FROM usage GROUP BY 1');
-- These name columns by position.
SELECT rollup.create('aliased', 'SELECT a, sum(c) FROM usage u (a, b, c) GROUP BY 1', 'manual'),
       rollup.create('joined', 'SELECT a, c, e FROM (usage JOIN customers ON id = customer) j (a, b, c, d, e)', 'manual');
INSERT INTO definitions VALUES ('aliased', 'SELECT customer, sum(units) FROM usage GROUP BY 1'),
    ('joined', 'SELECT customer, units, region FROM usage JOIN customers ON id = customer');
SELECT rollup.seal('bills', 'customer = 1');
UPDATE definitions SET query = query || ' HAVING customer <> 1 UNION ALL SELECT 1, 10' WHERE name = 'bills';

-- Bad input changes nothing.
CREATE TABLE lacking (customer int);
SELECT rollup.move_source('usage', 'lacking');
CREATE TABLE retyped (customer int, units text);
\set VERBOSITY terse
SELECT rollup.move_source('usage', 'retyped');
\set VERBOSITY default
CREATE TEMPORARY TABLE brief (LIKE usage);
SELECT rollup.move_source('usage', 'brief');
SELECT rollup.move_source('usage', NULL);
SELECT rollup.move_source('totals', 'grand');
CREATE ROLE regress_stranger;
SET ROLE regress_stranger;
SELECT rollup.move_source('usage', 'lacking');
RESET ROLE;
DROP ROLE regress_stranger;
SELECT rollup.move_source('usage', 'usage'), rollup.move_source('lacking', 'usage');
SELECT max(version) FROM rollup.status;

-- The new table has partitions, another order of columns, and lacks one that nothing reads.
BEGIN;
CREATE TABLE built (units int, extra int, customer int) PARTITION BY RANGE (customer);
CREATE TABLE built_rest PARTITION OF built DEFAULT;
INSERT INTO built VALUES (100, 0, 1), (200, 0, 2), (300, 0, 3);
ALTER TABLE usage RENAME TO backup;
ALTER TABLE built RENAME TO usage;
SELECT rollup.move_source('backup', 'usage');
SELECT count(*) AS triggers FROM pg_trigger WHERE tgrelid = 'backup'::regclass;
DROP TABLE backup CASCADE;
COMMIT;
SELECT reloptions FROM pg_class WHERE relname = 'paid';
INSERT INTO usage VALUES (7, 0, 1), (8, 0, 4);
SELECT * FROM settle('totals');
SELECT * FROM settle();

-- A view takes the place of a view.
CREATE VIEW built AS SELECT units, customer AS who FROM usage WHERE units > 100;
ALTER VIEW paid_again RENAME TO backup;
ALTER VIEW built RENAME TO paid_again;
SELECT rollup.move_source('backup', 'paid_again', populate => false);
DROP VIEW backup, paid;
SELECT * FROM settle('viewed');

-- With seals the keys must stay what they are.
CREATE VIEW shifted AS SELECT customer + 1 AS customer, units FROM usage;
SELECT rollup.move_source('usage', 'shifted');

-- And each seal must hold for their new types.
CREATE TABLE named AS SELECT customer::text, units FROM usage;
CREATE TABLE numbered AS SELECT customer, units FROM usage;
SELECT rollup.create('odd', 'SELECT customer, sum(units) FROM numbered GROUP BY 1', 'manual');
SELECT rollup.seal('odd', 'customer % 2 = 1');
\set VERBOSITY terse
SELECT rollup.move_source('numbered', 'named');
\set VERBOSITY default

-- A view over the old table goes on reading that, and a wider type reaches the columns.
SELECT rollup.drop('grand'), rollup.drop('viewed');
ALTER TABLE usage RENAME TO raw;
CREATE VIEW usage AS SELECT customer, units::bigint FROM raw WHERE units <> 200;
SELECT rollup.move_source('raw', 'usage');
INSERT INTO raw VALUES (9, 0, 2);
SELECT * FROM settle();
SELECT DISTINCT pg_typeof(max) FROM bills;

-- A rollup cannot come to read itself through a view either.
CREATE TABLE plain AS SELECT 1 AS n;
CREATE VIEW between_them AS TABLE plain;
SELECT define('distinct_ones', 'SELECT DISTINCT n FROM between_them');
SELECT rollup.move_source('plain', 'distinct_ones');
