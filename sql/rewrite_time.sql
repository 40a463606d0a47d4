-- Buckets roll up into those that hold them whole. The source is read for any that a key or a bound divides.
\i test/support/regress.sql
\i test/support/rewrite.sql

SET TimeZone = 'Europe/Berlin';
CREATE TABLE t (at timestamptz, local timestamp, day date);
INSERT INTO t SELECT at, at, at FROM generate_series(timestamptz '2025-12-20', '2026-04-05', '317 minutes') at;
INSERT INTO t SELECT at, at, at FROM unnest('{NULL, infinity, 2026-02-01, 1893-04-01 00:30}'::timestamptz[]) at;
SELECT define('daily', $$ SELECT date_trunc('day', at), count(*) FROM t GROUP BY 1 $$);
INSERT INTO t VALUES ('2026-03-29 23:59:59.999999');

SELECT * FROM answer(
    $$ SELECT date_trunc('MONTH', at) m, date_trunc('week', at) w, count(*) FROM t GROUP BY 1, 2 $$,
    $$ SELECT at::date, extract(dow FROM at), to_char(at, 'YYYY-MM'), count(*) FROM t GROUP BY 1, 2, 3 $$,
    $$ SELECT count(*) FROM t WHERE at >= '2026-02-01' AND '2026-03-30' > at $$,
    $$ SELECT count(*) FROM t WHERE at BETWEEN date '2026-02-01' AND '2026-03-29 23:59:59.999999' $$,
    $$ SELECT count(*) FILTER (WHERE at < current_date - 7) FROM t WHERE at IS NOT NULL AND at < 'infinity' $$);
SELECT * FROM answer(
    $$ SELECT date_trunc('hour', at), count(*) FROM t GROUP BY 1 $$,
    $$ SELECT date_trunc('month', at, 'UTC'), count(*) FROM t GROUP BY 1 $$,
    $$ SELECT to_char(at, 'DD HH24'), count(*) FROM t GROUP BY 1 $$,
    $$ SELECT min(at) FROM t $$,
    $$ SELECT count(*) FROM t WHERE at > '2026-02-01' $$,
    $$ SELECT count(*) FROM t WHERE at <= '2026-02-01' $$,
    $$ SELECT count(*) FROM t WHERE at = '2026-02-01' $$,
    $$ SELECT count(*) FROM t WHERE at >= '2026-02-01 00:00 UTC' $$);

-- One generic plan serves each value and each zone from the smallest rollup that is right for it.
SELECT define('hourly', $$ SELECT date_trunc('hour', at), count(*) FROM t GROUP BY 1 $$);
SELECT method FROM rollup.refresh('daily', 'incremental');
ANALYZE;
SET plan_cache_mode = force_generic_plan;
PREPARE since (timestamptz) AS SELECT count(*) FROM t WHERE at >= $1;
SELECT * FROM answer($$ EXECUTE since ('2026-02-01') $$, $$ EXECUTE since ('2026-02-01 12:00') $$,
                     $$ EXECUTE since ('2026-02-01 12:30') $$, $$ EXECUTE since (NULL) $$);
SET TimeZone = 'Asia/Kathmandu';
SELECT * FROM answer($$ EXECUTE since ('2026-02-01') $$, 'SELECT count(*) FROM t');
SET TimeZone = 'Europe/Berlin';
RESET plan_cache_mode;

-- Berlin's clocks jumped from 00:00 to 00:06:32 on that day in 1893, so the key of that hour is of the day before.
SELECT rollup.drop('daily');
SELECT * FROM answer($$ SELECT date_trunc('month', at), extract(hour FROM at), count(*) FROM t GROUP BY 1, 2 $$);
SELECT rollup.drop('hourly');

SELECT define('weekly', $$ SELECT date_trunc('week', at)::date, count(*) FROM t GROUP BY 1 $$);
SELECT define('monthly', $$ SELECT date_trunc('month', day), count(*) FROM t GROUP BY 1 $$);
SELECT define('binned', $$ SELECT date_bin('2 hours', local, '2000-01-01'), count(*) FROM t GROUP BY 1 $$);
SELECT define('zoned', $$ SELECT (at AT TIME ZONE 'Asia/Tokyo')::date, count(*) FROM t GROUP BY 1 $$);
SELECT * FROM answer(
    $$ SELECT extract(isoyear FROM at), count(*) FROM t WHERE at >= '2026-01-05' GROUP BY 1 $$,
    $$ SELECT date_trunc('month', at), count(*) FROM t GROUP BY 1 $$,
    $$ SELECT extract(year FROM day), count(*) FROM t WHERE day BETWEEN '2025-12-01' AND '2026-02-28' GROUP BY 1 $$,
    $$ SELECT count(*) FROM t WHERE day <= '2026-02-27' $$,
    $$ SELECT date_bin('6 hours', local, '2001-01-01 02:00'), local::date, count(*) FROM t GROUP BY 1, 2 $$,
    $$ SELECT date_bin('6 hours', local, '2001-01-01 01:00'), count(*) FROM t GROUP BY 1 $$,
    $$ SELECT date_trunc('hour', local), count(*) FROM t GROUP BY 1 $$,
    $$ SELECT date_trunc('year', at AT TIME ZONE 'Asia/Tokyo'), count(*) FROM t
       WHERE at < '2026-02-03 00:00+09' GROUP BY 1 $$);

-- St. John's put its clocks back at 00:01, so a day began twice and one hour held rows of two days.
SET TimeZone = 'America/St_Johns';
CREATE TABLE night AS SELECT generate_series(timestamptz '2006-10-28 22:00', '2006-10-29 02:00', '10 minutes') AS at;
SELECT define('by_hour', $$ SELECT date_trunc('hour', at), count(*) FROM night GROUP BY 1 $$);
SELECT * FROM answer('SELECT at::date, count(*) FROM night GROUP BY 1');
SELECT rollup.drop('by_hour');
SELECT define('by_day', $$ SELECT date_trunc('day', at), count(*) FROM night GROUP BY 1 $$);
SELECT * FROM answer($$ SELECT count(*) FROM night WHERE at >= '2006-10-29' $$,
                     $$ SELECT count(*) FROM night WHERE at >= '2006-10-30' $$);
