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

-- Where a second column shifts the buckets, each row's end at another time.
CREATE TABLE calls (at timestamptz, day date, clock time, signed_up timestamptz, billing_day int, epoch bigint);
CREATE FUNCTION can_age(key text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM rollup.create('by_key', format('SELECT %s AS key, count(*) FROM calls GROUP BY 1', key), 'manual');
    PERFORM rollup.retain('by_key', 'key', '1 day');
    PERFORM rollup.drop('by_key');
    RETURN true;
EXCEPTION WHEN feature_not_supported THEN
    RETURN false;
END $$;
SELECT key, can_age(key) FROM unnest(ARRAY[
    $$date_bin('30 days', at, signed_up)$$,
    $$date_bin('30 days', at, (SELECT signed_up FROM calls LIMIT 1))$$,
    $$date_trunc('month', at - billing_day * interval '1 day')$$,
    $$date_trunc('month', at - (signed_up - date_trunc('month', signed_up)))$$,
    $$date_trunc('hour', at) + extract(minute FROM at)::int / 15 * interval '15 minutes'$$,
    $$date_trunc('month', coalesce(at, signed_up, '2000-01-01'))$$,
    $$date_trunc('hour', day + clock)$$,
    $$date_trunc('day', to_timestamp(epoch))$$]) key;
