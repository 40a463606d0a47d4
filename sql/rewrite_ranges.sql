-- Whole buckets come from the rollup and the ragged ends from the source, whatever the bounds.
\i test/support/regress.sql
\i test/support/rewrite.sql

CREATE TABLE t (k int NOT NULL, at timestamptz, local timestamp, day date, n int NOT NULL, price numeric);
INSERT INTO t SELECT i % 3, at, at, at, i % 7, i % 5 / 4.0
FROM generate_series(timestamptz '2026-03-20', '2026-04-05', '7 minutes') WITH ORDINALITY s (at, i);
INSERT INTO t SELECT 1, at, at, at, 1, 1 FROM unnest('{NULL, infinity, -infinity, 2026-03-25 10:17}'::timestamptz[]) at;
CREATE INDEX ON t (at);
SELECT define('hourly', $$ SELECT k, date_trunc('hour', at), sum(n), var_pop(price), max(n) FROM t GROUP BY 1, 2 $$);
UPDATE t SET n = 100 WHERE at BETWEEN '2026-03-25 09:50' AND '2026-03-25 10:30';
ANALYZE;

SELECT * FROM answer(
    $$ SELECT at::date, sum(n), avg(price), max(n) FROM t WHERE at BETWEEN '2026-03-25 10:17' AND '2026-04-01 03:03' GROUP BY 1 $$,
    $$ SELECT k, count(*) FROM t WHERE at > '2026-03-25 10:17' GROUP BY 1 $$,
    $$ SELECT count(*), sum(n) FROM t WHERE at > '2026-03-25 10:17' AND at < '2026-03-25 10:43' $$,
    $$ SELECT count(*), sum(n) FROM t WHERE at BETWEEN '2026-04-01 10:17' AND '2026-03-25 10:17' $$,
    $$ SELECT count(*) FROM t WHERE at NOT BETWEEN '2026-03-25 10:17' AND '2026-03-25 10:43' $$,
    $$ SELECT count(*) FILTER (WHERE at = '2026-03-25 10:17') AS a, count(*) FILTER (WHERE at <> '2026-03-25 10:17') FROM t $$,
    $$ SELECT at >= '2026-03-25 10:17', sum(CASE WHEN at < '2026-03-29 00:01' THEN n END) FROM t GROUP BY 1 $$,
    $$ SELECT count(*) FROM t WHERE at >= now() - (now() - timestamptz '2026-03-22 09:41') OR k = 1 $$,
    $$ SELECT count(*) FROM t WHERE extract(epoch FROM at) >= 1774433820.5 AND at + interval '90 minutes' < '2026-04-02' $$,
    $$ SELECT count(*) FROM t WHERE at AT TIME ZONE 'Europe/Berlin' BETWEEN '2026-03-29 02:30' AND '2026-03-30 02:30' $$,
    $$ SELECT count(*) FROM t WHERE at > '-infinity' AND at < 'infinity' $$,
    $$ SELECT count(*) FROM t WHERE at >= 'infinity' OR at <= '-infinity' OR at < NULL $$,
    $$ SELECT (SELECT sum(n) FROM t WHERE at < '2026-03-23 01:01') AS a, (SELECT sum(n) FROM t WHERE at > '2026-04-01 01:01') $$);

-- Bounds may also come from a calendar or a subquery.
CREATE TABLE periods AS SELECT date '2026-03-20' + 4 * i AS first, date '2026-03-22' + 4 * i AS last FROM generate_series(0, 5) i;
SELECT * FROM answer(
    $$ SELECT d, count(at), sum(n) FROM generate_series(timestamptz '2026-03-18', '2026-03-28', '1 day') d
       LEFT JOIN t ON at >= d AND at < d + interval '1 day' GROUP BY 1 $$,
    $$ WITH steps AS (SELECT generate_series(timestamptz '2026-03-25', '2026-03-26', '317 minutes') AS s)
       SELECT s, sum(n) FROM steps JOIN t ON at BETWEEN s AND s + interval '5 hours' GROUP BY 1 $$,
    $$ SELECT first, max(n), count(*) FILTER (WHERE at = last) FROM periods, t WHERE first <= at AND at <= last GROUP BY 1 $$,
    $$ SELECT sum(n) FROM t WHERE at > (SELECT max(last) FROM periods) - interval '200 hours 5 minutes' $$,
    $$ SELECT (SELECT sum(n) FROM t WHERE at > first + interval '5 minutes') FROM periods $$);

-- Only the two buckets at the ends are read, and of those only what the range holds.
SELECT reads($$ SELECT sum(n) FROM t WHERE at BETWEEN '2026-03-21 10:17' AND '2026-04-01 03:03' $$, 't') < 30;

-- The statement's own parameters stay what they were, in both kinds of plan.
PREPARE report (int, timestamptz, timestamptz, int) AS SELECT sum(n) * $1 FROM t WHERE at >= $2 AND at <= $3;
SET plan_cache_mode = force_generic_plan;
SELECT * FROM answer($$ EXECUTE report (2, '2026-03-25 10:17', '2026-03-27 23:59:59.999', 5) $$,
                     $$ EXECUTE report (3, '-infinity', 'infinity', 5) $$, $$ EXECUTE report (4, NULL, '2026-04-01', 5) $$);
SET plan_cache_mode = force_custom_plan;
PREPARE zoned (timestamptz, timestamptz, timestamptz) AS
    SELECT date_trunc('day', at, 'Asia/Tokyo'), count(*) FROM t WHERE at >= least($1, $2, $3) GROUP BY 1;
SELECT * FROM answer($$ EXECUTE zoned ('2026-03-25 10:17', '2026-03-26', '2026-03-27') $$);
RESET plan_cache_mode;
CREATE FUNCTION since(unused text, start timestamptz) RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
    factor constant int := 2;
BEGIN
    RETURN (SELECT sum(n) * factor FROM t WHERE at > start);
END $$;
SELECT outcome(query, true) = outcome(query, false)
FROM (VALUES ($$ SELECT since('', timestamptz '2026-03-25' + i * interval '17 minutes') FROM generate_series(1, 9) i $$)) q (query);

-- The other types of time, and keys that are numbers.
SELECT rollup.drop('hourly');
SELECT define('locally', $$ SELECT date_bin('90 minutes', local, '2000-01-01'), count(*) FROM t GROUP BY 1 $$);
SELECT define('weekly', $$ SELECT date_trunc('week', day)::date, count(*) FROM t GROUP BY 1 $$);
SELECT define('epochs', $$ SELECT floor(extract(epoch FROM at) / 7200) * 7200, count(*) FROM t GROUP BY 1 $$);
SET TimeZone = 'Europe/Berlin';
SELECT * FROM answer(
    $$ SELECT count(*) FROM t WHERE local >= '2026-03-25 10:17' $$,
    $$ SELECT count(*) FROM t WHERE local >= timestamptz '2026-03-29 01:10 UTC' $$,
    $$ SELECT count(*) FROM t WHERE day > '2026-03-25' AND day < timestamptz '2026-04-02 12:00' $$,
    $$ SELECT count(*) FROM t WHERE at BETWEEN '2026-03-25 10:17' AND '2026-03-29 03:10' $$);
SET TimeZone = 'UTC';

-- With two times, only one may have ragged ends.
SELECT define('two_times', $$ SELECT at::date AS a, local::date AS b, count(*) FROM t GROUP BY 1, 2 $$);
SELECT * FROM answer($$ SELECT count(*) FROM t WHERE at > '2026-03-25 10:17' AND local < '2026-04-01' $$,
                     $$ SELECT count(*) FROM t WHERE at > '2026-03-25 10:17' AND local < '2026-04-01 10:17' $$);

-- Left to its costs, the planner asks for the index that would help.
CREATE TABLE big AS SELECT generate_series(timestamptz '2026-01-01', '2026-03-01', '2 minutes') AS at;
SELECT define('by_day', $$ SELECT at::date, count(*) FROM big GROUP BY 1 $$);
ANALYZE big;
SET rollup.force_rewrite = off;
SET rollup.explain_rewrite = on;
SELECT count(*) FROM big WHERE at >= '2026-01-10';
SELECT count(*) FROM big WHERE at >= '2026-01-10 10:17';
CREATE INDEX ON big (at);
SELECT count(*) FROM big WHERE at >= '2026-01-10 10:17';
SELECT count(*) FROM big GROUP BY date_trunc('hour', at) LIMIT 1;

-- A generic plan weighs each range by its length.
SET plan_cache_mode = force_generic_plan;
PREPARE span (timestamptz, timestamptz) AS SELECT count(*) FROM big WHERE at BETWEEN $1 AND $2;
EXECUTE span ('2026-01-10 10:17', '2026-02-20 10:17');
EXECUTE span ('2026-01-10 10:17', '2026-01-10 12:17');
