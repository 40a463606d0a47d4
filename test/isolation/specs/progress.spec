# Another session sees how far a refresh has come, also while the rollup is being created.

setup
{
    CREATE TABLE usage AS SELECT n % 10 AS customer, n AS units FROM generate_series(1, 10000) n;
    ANALYZE usage;
    -- The query stops half way for as long as the gate is shut.
    CREATE FUNCTION gate(units int) RETURNS int IMMUTABLE LANGUAGE plpgsql
    AS 'BEGIN IF units IN (5000, 11000) THEN PERFORM pg_advisory_xact_lock_shared(1); END IF; RETURN units; END';
}
teardown { SELECT FROM rollup.drop('totals'); DROP TABLE usage; DROP FUNCTION gate; }

session filler
step create  { SELECT FROM rollup.create('totals', 'SELECT customer, sum(gate(units)) FROM usage GROUP BY 1', 'manual'); }
step rebuild { SELECT method FROM rollup.refresh('totals', 'full'); }
step write   { INSERT INTO usage SELECT n % 10, n FROM generate_series(10001, 14000) n; }
step apply   { SELECT method FROM rollup.refresh('totals', 'incremental'); }

session watcher
step shut  { SELECT FROM pg_advisory_lock(1); }
step open  { SELECT FROM pg_advisory_unlock(1); }
step watch { SELECT phase, round(rows_done, -3) AS done, rows_expected FROM rollup.progress; }

permutation shut create watch open shut rebuild watch open write shut apply watch open watch
