-- Bad input gets a clear error and leaves nothing behind.
\i test/support/regress.sql

CREATE TABLE usage (customer int, units int);
INSERT INTO usage VALUES (1, 0);
CREATE TABLE taken_live ();
CREATE TEMPORARY TABLE scratch (n int);
SELECT define('calls', 'SELECT count(*) FROM usage');
SELECT count(*) AS relations
FROM pg_class WHERE relnamespace IN ('public'::regnamespace, 'rollup_data'::regnamespace) \gset

-- Queries.
SELECT rollup.create('r', NULL);
SELECT rollup.create('r', ' -- nothing');
SELECT rollup.create('r', 'SELECT 1; SELECT 2');
SELECT rollup.create('r', 'DELETE FROM usage RETURNING *');
SELECT rollup.create('r', 'SELECT * INTO other FROM usage');
SELECT rollup.create('r', 'WITH gone AS (DELETE FROM usage RETURNING *) SELECT count(*) FROM gone');
SELECT rollup.create('r', 'SELECT count(*) FROM usage GROUP customer');
SELECT rollup.create('r', 'SELECT sum(unit) FROM usage');
SELECT rollup.create('r', 'SELECT customer, sum(units) FROM usage');
SELECT rollup.create('r', 'SELECT count(*) FROM usage WHERE customer = $1');
SELECT rollup.create('r', 'SELECT count(*) FROM scratch');
SELECT rollup.create('r', 'SELECT sum(units), sum(customer) FROM usage', 'manual');
SELECT rollup.create('r', 'SELECT ROW(customer, units) AS pair FROM usage', 'manual');
SELECT rollup.create('r', 'SELECT sum(1 / units) FROM usage', 'manual');

-- Names.
SELECT rollup.create(NULL, 'SELECT 1');
SELECT rollup.create('', 'SELECT 1');
SELECT rollup.create('two words', 'SELECT 1');
SELECT rollup.create('usage', 'SELECT 1');
SELECT rollup.create('calls', 'SELECT 1');
SELECT rollup.create('taken', 'SELECT 1');
SELECT rollup.create('absent.r', 'SELECT 1');
SELECT rollup.create('pg_temp.r', 'SELECT 1');
SELECT rollup.create('rollup_data.r', 'SELECT 1');
SELECT rollup.create(repeat('n', 59), 'SELECT 1');
SELECT rollup.create(repeat('é', 30), 'SELECT 1');

-- Options. The hints list the choices, and are left out.
\set VERBOSITY terse
SELECT rollup.create('r', 'SELECT 1', refresh => 'sometimes');
SELECT rollup.create('r', 'SELECT 1', refresh => '0 seconds');
SELECT rollup.create('r', 'SELECT 1', refresh => '-5 minutes');
SELECT rollup.create('r', 'SELECT 1', refresh => 'infinity');
SELECT rollup.create('r', 'SELECT 1', refresh => 'interval');
SELECT rollup.create('r', 'SELECT 1', refresh => NULL);
SELECT rollup.create('r', 'SELECT 1', refresh => 'manual', capture => 'magic');
SELECT rollup.alter('calls', refresh => '', paused => true);
SELECT rollup.refresh('calls', 'quick');
\set VERBOSITY default

-- Things that are no rollup.
SELECT rollup.refresh('usage');
SELECT rollup.refresh('calls_live');
SELECT rollup.refresh(NULL);
SELECT rollup.alter('usage', paused => true);
SELECT rollup.drop('usage');
SELECT rollup.verify('usage');

BEGIN READ ONLY;
SELECT rollup.refresh('calls');
ROLLBACK;

SELECT count(*) - :relations AS new_relations
FROM pg_class WHERE relnamespace IN ('public'::regnamespace, 'rollup_data'::regnamespace);
SELECT name, refresh, state FROM rollup.status;
TABLE usage;
