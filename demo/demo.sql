\ir helpers.sql
\pset footer off
SET TimeZone = 'America/New_York';

\echo
\echo '== 1. Define a rollup: a GROUP BY that PostgreSQL keeps current'
\echo
\set ECHO queries
SELECT rollup.create('daily', $$
    SELECT scheduled_hour::date AS day, origin, count(*) AS flights, count(dep_delay) AS departed,
           sum(distance) AS miles, round(avg(dep_delay), 1) AS avg_delay
    FROM flights GROUP BY 1, 2 $$);
SELECT * FROM daily WHERE day = '2013-01-09' ORDER BY origin;
\set ECHO none

\echo '== 2. Corrections arrive late: a 21-hour delay was a typo, and cancelled flights are struck out'
\echo
\set ECHO queries
UPDATE flights SET dep_delay = 13 WHERE dep_delay = 1301;
DELETE FROM flights WHERE dep_delay IS NULL AND scheduled_hour::date = '2013-01-09';
\set ECHO none
\echo
CALL await_worker('daily', NULL) \gset
\echo 'Nobody asks for a refresh. The background worker has caught up after' :waited_ms 'ms:'
\echo
\set ECHO queries
SELECT * FROM daily WHERE day = '2013-01-09' ORDER BY origin;
SELECT name, refresh, strategy, state, pending_changes, lag FROM rollup.status;
SELECT method, changes, rows_written, duration FROM rollup.history ORDER BY started_at;
\set ECHO none

\echo '== 3. The view daily_live never lags: it sees even this transaction''s own writes'
\echo
\set ECHO queries
BEGIN;
DELETE FROM flights WHERE carrier = 'UA' AND scheduled_hour::date = '2013-01-09';
SELECT origin, daily.flights AS stored, daily_live.flights AS live
FROM daily JOIN daily_live USING (day, origin) WHERE day = '2013-01-09' ORDER BY origin;
ROLLBACK;
\set ECHO none

\echo
\echo '== 4. The time to catch up with 100 corrected rows, beside a materialized view (median of 5)'
\echo '      First on January alone, then with January repeated to a million rows.'
\echo
SELECT rollup.alter('daily', refresh => 'manual') \g /dev/null
SELECT format('CREATE MATERIALIZED VIEW daily_matview AS %s', query) FROM rollup.status \gexec
CALL time_refreshes();

INSERT INTO flights (scheduled_hour, carrier, flight, origin, dest, distance, dep_delay)
SELECT scheduled_hour + n * interval '31 days', carrier, flight, origin, dest, distance, dep_delay
FROM flights, generate_series(1, 37) n;
SELECT rollup.refresh('daily') \g /dev/null
VACUUM ANALYZE;
CALL time_refreshes();
TABLE median_timings;

\echo '== 5. Check the rollup against its query'
\echo
\set ECHO queries
SELECT count(*) AS wrong_rows FROM rollup.verify('daily');
\set ECHO none
\echo 'Run "make psql" to try it yourself.'
