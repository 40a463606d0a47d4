-- A function that runs in parallel mode can read a live view, though it can start no subtransaction.
\i test/support/regress.sql

CREATE TABLE usage (units int);
SELECT define('total', 'SELECT sum(units) FROM usage');
INSERT INTO usage VALUES (1), (2);
CREATE FUNCTION live_total() RETURNS bigint STABLE PARALLEL RESTRICTED LANGUAGE plpgsql
AS 'BEGIN RETURN (TABLE total_live); END';

-- In a new session, which must first derive the plan.
\connect
SELECT count(set_config(name, 'on', false)) FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query');
SELECT live_total();

-- A parallel worker sees its leader's own writes.
ALTER FUNCTION live_total PARALLEL SAFE;
SELECT method FROM rollup.refresh('total');
BEGIN;
INSERT INTO usage VALUES (4);
SELECT live_total();
COMMIT;
