-- What rollup.retain accepts. The worker's part is in test/cluster/ageing.cpp, so these rollups are paused.
\i test/support/regress.sql

CREATE TABLE usage (customer int, at timestamptz, year int, units int);
SELECT define('daily', $$ SELECT customer, at::date AS "Day", make_date(year, 1, 1) AS year, max(at) AS last FROM usage GROUP BY 1, 2, 3 $$);
SELECT rollup.alter('daily', paused => true);

SELECT rollup.retain('daily', 'day', '1 day');
SELECT rollup.retain('daily', 'customer', '1 day');
SELECT rollup.retain('daily', 'last', '1 day');
SELECT rollup.retain('daily', 'year', '1 day');
SELECT rollup.retain('daily', NULL, '1 day');
SELECT rollup.retain('daily', 'Day', '-1 day');
SELECT rollup.retain('daily', 'Day', seal_after => '1 month', expire_after => '1 week');
TABLE rollup.retention;

-- The policy follows a rename and outlasts a new query. Each table gets an index for it, which goes with it.
CREATE VIEW indexes AS SELECT count(*) FROM pg_indexes WHERE tablename = 'daily' OR tablename LIKE '%stage%';
TABLE indexes;
SET client_min_messages = error;
SELECT rollup.retain('daily', 'Day', '3 days', '1 year 2 hours');
TABLE indexes;
ALTER TABLE daily RENAME "Day" TO day;
SELECT rollup.create('daily', 'SELECT customer, at::date AS day, avg(units) FROM usage GROUP BY 1, 2', 'manual', replace => true);
TABLE rollup.retention;
TABLE indexes;
SELECT rollup.retain('daily', 'day');
TABLE rollup.retention;
TABLE indexes;
