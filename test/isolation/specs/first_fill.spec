# A first fill blocks no writer, shows in rollup.progress, and neither loses nor doubles what is written meanwhile.

setup
{
    CREATE TABLE usage (customer int, units int);
    INSERT INTO usage VALUES (1, 1), (2, 2);
    -- The query stops at the first row for as long as the gate is shut.
    CREATE FUNCTION gate(units int) RETURNS int IMMUTABLE LANGUAGE plpgsql
    AS 'BEGIN IF units = 1 THEN PERFORM pg_advisory_xact_lock_shared(1); END IF; RETURN units; END';
    SELECT FROM rollup.create('totals', 'SELECT customer, sum(gate(units)) FROM usage GROUP BY 1', 'manual',
                              populate => false);
}
teardown { SELECT FROM rollup.drop('totals'); DROP TABLE usage; DROP FUNCTION gate; }

session filler
step fill     { SELECT method FROM rollup.refresh('totals'); }
step catch_up { SELECT method, changes FROM rollup.refresh('totals', 'incremental'); }

session writer
step begin  { BEGIN; }
step write  { INSERT INTO usage VALUES (1, 10); DELETE FROM usage WHERE customer = 2; }
step commit { COMMIT; }

session watcher
step shut  { SELECT FROM pg_advisory_lock(1); }
step open  { SELECT FROM pg_advisory_unlock(1); }
step watch {
    SELECT name, phase, wait_event, started_at BETWEEN query_start - interval '1 ms' AND clock_timestamp() AS timed
    FROM rollup.progress JOIN pg_stat_activity USING (pid);
}
step read  { SELECT 'stored' AS rows, * FROM totals UNION ALL SELECT 'live', * FROM totals_live ORDER BY 1, 2; }

permutation shut fill write watch open watch read catch_up read

# Nor does it wait for a writer that began before it.
permutation begin write fill commit read catch_up read
