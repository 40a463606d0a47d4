-- Status and history say what has happened and what is still to do.
\i test/support/regress.sql

CREATE TABLE usage (customer int, units int);
INSERT INTO usage VALUES (1, 10), (2, 20);
SELECT define('totals', 'SELECT customer, sum(units) FROM usage GROUP BY 1');
SELECT name, refresh, capture, strategy, state, pending_changes, lag, last_error, errors, next_refresh_at, version,
       last_refresh_at <= clock_timestamp() AS refreshed, stored_bytes > 0 AND source_bytes > 0 AS sized
FROM rollup.status;

-- The query that it shows can be run.
SELECT difference('totals', rtrim(query, ';')) FROM rollup.status;

-- The lag is the age of the oldest change, not of the newest.
SELECT clock_timestamp() AS before_first \gset
INSERT INTO usage VALUES (3, 30);
SELECT clock_timestamp() AS after_first \gset
UPDATE usage SET units = 11 WHERE customer = 1;
DELETE FROM usage WHERE customer = 2;
SELECT state, pending_changes, lag >= now() - :'after_first' AND lag <= clock_timestamp() - :'before_first' AS lag_fits
FROM rollup.status;

-- A pause stops only the worker, and options that are not given stay.
SELECT rollup.alter('totals', paused => true);
SELECT rollup.alter('totals', refresh => '1 hour');
INSERT INTO usage VALUES (4, 40);
SELECT refresh, state, pending_changes, next_refresh_at FROM rollup.status;
SELECT method, changes FROM rollup.refresh('totals', 'incremental');
SELECT rollup.alter('totals', paused => false);
SELECT state, pending_changes, lag, next_refresh_at - last_refresh_at AS period FROM rollup.status;
SELECT rollup.alter('totals', refresh => 'manual');

TRUNCATE usage;
SELECT state FROM rollup.status;
SELECT method FROM rollup.refresh('totals', 'incremental');
SELECT method, reason, changes, rows_written, error, duration > '0' AS timed FROM rollup.history ORDER BY started_at;

-- Above READ COMMITTED the snapshot is older than the lock, so the first refresh fills the table.
INSERT INTO usage VALUES (5, 50);
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT define('calls', 'SELECT count(*) FROM usage');
COMMIT;
SELECT state, last_refresh_at FROM rollup.status WHERE name = 'calls'::regclass;
SELECT * FROM settle('calls');

-- History keeps the newest refreshes.
DO $$
BEGIN
    FOR n IN 1..120 LOOP
        INSERT INTO usage SELECT 1, 1 FROM generate_series(1, n);
        PERFORM rollup.refresh('calls');
    END LOOP;
END $$;
SELECT count(*), min(changes), max(changes) FROM rollup.history WHERE name = 'calls'::regclass;
SELECT count(*) FROM rollup.history WHERE name = 'totals'::regclass;
