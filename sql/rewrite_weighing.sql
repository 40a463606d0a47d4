-- Measures as tools spell them, and those that need the counted values.
\i test/support/regress.sql
\i test/support/rewrite.sql

CREATE TABLE t (k int NOT NULL, status varchar(10), at timestamptz NOT NULL, amount numeric(8, 2) NOT NULL, n int,
                loose numeric, ms float8, who int);
INSERT INTO t SELECT i % 4, (ARRAY['ok', 'failed', NULL])[1 + i % 3], timestamptz '2026-01-25' + i * interval '37 minutes',
                     i % 97 / 4.0, nullif(i % 5, 0), round(i / 7.0, i % 3), i % 16 / 4.0, nullif(i * i % 23, 4)
FROM generate_series(1, 700) i;
SELECT define('sums', $$ SELECT k, status, at::date, count(*) AS c, sum(amount) AS a, sum(n) AS n, sum(loose) AS l,
    max(amount), min(n), sum(ms) AS ms, var_pop(ms), count(*) FILTER (WHERE n > 2) AS many,
    sum(amount) FILTER (WHERE n > 2) AS large FROM t GROUP BY 1, 2, 3 $$);
UPDATE t SET amount = 1, n = NULL WHERE who = 2;

CREATE FUNCTION each_of(VARIADIC measures text[]) RETURNS TABLE (answered_from text, measure text) LANGUAGE sql AS $$
    SELECT answered_from, measure FROM unnest(measures) measure, answer(format(
        'SELECT date_trunc(''month'', at), %s AS m FROM t WHERE at > ''2026-01-27 10:17'' GROUP BY ROLLUP (1)', measure)) $$;
SELECT * FROM each_of(
    $$sum(CASE WHEN status = 'ok' THEN 1 ELSE 0 END)$$,
    $$sum(CASE WHEN status = 'ok' THEN amount ELSE 0.0 END)$$,
    $$sum(CASE status WHEN 'ok' THEN loose WHEN 'failed' THEN -loose END)$$,
    $$avg(CASE WHEN status = 'ok' THEN n ELSE k END)$$,
    $$count(CASE WHEN k > 1 THEN n END)$$,
    $$count(CASE WHEN k > 9 THEN 1 END)$$,
    $$sum(CASE WHEN k > 0 THEN 12 / k END)$$,
    $$max(CASE WHEN status = 'ok' THEN amount END)$$,
    $$sum(CASE WHEN n > 2 THEN 1 ELSE 0 END)$$,
    $$sum(CASE WHEN n > 2 THEN amount ELSE 0.125 END)$$,
    $$avg(CASE WHEN n > 2 THEN amount END)$$,
    $$sum(amount * 100)$$, $$avg(0.5 * loose)$$, $$sum(n * k)$$, $$sum(n::bigint)$$, $$sum(10 - n)$$, $$avg(amount + k)$$,
    $$sum(amount - amount * 0.19)$$, $$sum(coalesce(n, 7))$$, $$avg(coalesce(n, 0))$$, $$count(n + 1)$$,
    $$sum(k)$$, $$avg(length(status))$$, $$sum(1)$$, $$count(1)$$, $$sum((status = 'ok')::int)$$,
    $$max(amount * 100)$$, $$min(n + 1)$$, $$sum(k) FILTER (WHERE n > 2)$$, $$sum(amount * 2) FILTER (WHERE k = 1)$$);
-- Each row is rounded, or the rollup lacks what is needed.
SELECT * FROM each_of($$sum(amount / 3)$$, $$sum(n / 2)$$, $$sum(round(loose))$$, $$sum(amount * n)$$, $$sum(amount + n)$$,
                      $$max(-amount)$$, $$max(amount * -1)$$, $$sum(CASE WHEN n > 3 THEN amount END)$$,
                      $$sum(loose * 'Infinity'::numeric)$$);

-- These floats are quarters, so no order of adding them rounds.
SELECT * FROM each_of('sum(ms)', 'sum(k::float8)');
PREPARE floats AS SELECT sum(ms) FROM t;
SELECT * FROM answer('EXECUTE floats');
SET rollup.rewrite_floats = on;
SELECT * FROM each_of('sum(ms)', 'avg(ms)', 'round(var_pop(ms)::numeric, 9)', 'sum(ms / 8)', 'sum(amount::float8)',
                      $$avg(CASE WHEN status = 'ok' THEN ms ELSE 0 END)$$);
SELECT used('EXECUTE floats');
SET rollup.rewrite_floats = off;
SELECT used('EXECUTE floats');

-- A stage that counts values for count(DISTINCT) serves any grain, and so does a key.
SELECT * FROM each_of('percentile_disc(0.5) WITHIN GROUP (ORDER BY k)', 'mode() WITHIN GROUP (ORDER BY status)');
SELECT rollup.drop('sums');
SELECT define('users', $$ SELECT k, at::date, count(DISTINCT who) AS w, sum(amount),
    count(DISTINCT loose) FILTER (WHERE n > 2) AS l, count(DISTINCT (n, status)) AS pairs FROM t GROUP BY 1, 2 $$);
DELETE FROM t WHERE who = 8 AND at < '2026-02-01';
UPDATE t SET who = 50 WHERE n = 3 AND k = 1;
SELECT * FROM each_of(
    'count(DISTINCT who)', 'sum(amount) / count(DISTINCT who) + count(*)', 'count(DISTINCT who % 4)', 'sum(DISTINCT who)',
    'array_agg(DISTINCT who)', 'max(who)', 'count(DISTINCT who) FILTER (WHERE k = 1 AND who > 3)',
    'count(DISTINCT CASE WHEN k = 1 THEN who END)', 'count(DISTINCT loose) FILTER (WHERE n > 2)',
    'count(DISTINCT (n, status))', 'count(DISTINCT status) + count(DISTINCT who)',
    'percentile_cont(0.37) WITHIN GROUP (ORDER BY who)', 'percentile_disc(0) WITHIN GROUP (ORDER BY who DESC)',
    $$percentile_cont('{{0, 0.99}, {NULL, 1}}'::float8[]) WITHIN GROUP (ORDER BY who DESC)$$,
    $$percentile_disc('{0.25, 0.5, 1}'::float8[]) WITHIN GROUP (ORDER BY status) FILTER (WHERE k < 2)$$,
    'percentile_disc(0.5) WITHIN GROUP (ORDER BY who) FILTER (WHERE k > 9)', 'mode() WITHIN GROUP (ORDER BY who DESC)');
SELECT * FROM each_of('count(DISTINCT loose)', 'count(DISTINCT (who, n))', 'count(DISTINCT who) FILTER (WHERE n > 2)');
SELECT * FROM answer($$ SELECT k, at::date, count(DISTINCT who) FROM t WHERE at > '2026-01-27 10:17' GROUP BY 1, 2 $$,
                     $$ SELECT k, at::date, count(DISTINCT who) FROM t
                        WHERE at < '2026-01-27 10:17' OR at > '2026-01-27 15:00' GROUP BY 1, 2 $$);
SELECT * FROM answer($$ SELECT count(*) FROM (SELECT DISTINCT who FROM t WHERE at > '2026-01-27 10:17') users $$,
                     'SELECT who, count(*), count(who) AS n FROM t GROUP BY 1', 'SELECT who, sum(amount) FROM t GROUP BY 1');
SELECT percentile_disc(2) WITHIN GROUP (ORDER BY who) FROM t;
SELECT rollup.commonest('{1, 2}'::int[], '{1, 0}');
