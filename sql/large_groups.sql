-- A large group keeps its values in sorted runs, so a percentile or a mode does not read it again.
\i test/support/regress.sql

CREATE TABLE requests (id int PRIMARY KEY, route int, ms float8, page text, cost numeric);
CREATE INDEX ON requests (route);
INSERT INTO requests
SELECT n, nullif(n % 2, 0), nullif(n * 7919 % 3001, 5) / 8.0, 'p' || n % 700, n % 11 FROM generate_series(1, 3000) n;
INSERT INTO requests SELECT n, 2 + n % 100, n, 'p', 1 FROM generate_series(3001, 4000) n;
ANALYZE requests;
SELECT define('latency', $$
    SELECT route, count(*), percentile_cont(0.95) WITHIN GROUP (ORDER BY ms) AS p95,
           percentile_cont('{{0, 0.333}, {NULL, 1}}'::float8[]) WITHIN GROUP (ORDER BY ms DESC) AS marks,
           percentile_disc(route / 200.0) WITHIN GROUP (ORDER BY ms) AS by_key,
           percentile_cont(0.4) WITHIN GROUP (ORDER BY id * interval '7 hours') AS wait,
           percentile_disc(ARRAY[0, 0.5]) WITHIN GROUP (ORDER BY page DESC) FILTER (WHERE cost > 10) AS pages,
           mode() WITHIN GROUP (ORDER BY page), mode() WITHIN GROUP (ORDER BY page DESC) AS last_mode
    FROM requests GROUP BY 1 $$);
SELECT define('overall', $$
    SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY cost), count(DISTINCT page) FROM requests $$);
SELECT * FROM rollup.explain('SELECT route, mode() WITHIN GROUP (ORDER BY ms) FROM requests GROUP BY 1') WHERE part ~ 'mode';

-- The groups that have runs, and how many of those the largest has.
CREATE FUNCTION held(OUT groups bigint, OUT runs bigint) LANGUAGE plpgsql AS $$
DECLARE
    annex regclass := (SELECT min(attrelid) FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
                       WHERE relnamespace = 'rollup_data'::regnamespace AND atttypid = 'float8[]'::regtype AND relname ~ 'stage');
BEGIN
    EXECUTE format('SELECT count(*), max(n) FROM (SELECT count(*) FROM %s a (route) GROUP BY route) g (n)', annex)
    INTO groups, runs;
END $$;
SELECT * FROM held();

INSERT INTO requests VALUES (5000, 1, 'NaN', 'p1', 11), (5001, NULL, '-Infinity', NULL, 12), (5002, 1, NULL, 'p699', 0);
UPDATE requests SET ms = 3, page = 'p500' WHERE id IN (10, 11);
UPDATE requests SET route = 1 WHERE id = 20;
DELETE FROM requests WHERE id IN (25, 26);
SELECT reads('TABLE latency_live', 'requests') AS latency, reads('TABLE overall_live', 'requests') AS overall;
SELECT * FROM settle();
SELECT * FROM latency WHERE count > 10 ORDER BY 1;

-- Runs split, and go when they are empty. A value takes its spelling with it.
INSERT INTO requests SELECT n, 1, 100 + n / 1e5, 'q', 5 FROM generate_series(6000, 6999) n;
UPDATE requests SET cost = 5.0 WHERE cost = 5;
SELECT * FROM settle();
SELECT * FROM held(), overall;
DELETE FROM requests WHERE route = 1 AND ms < 200;
SELECT * FROM settle();
SELECT * FROM held();

-- A group that grows large is read once more, and one that shrinks or goes gives its runs up.
INSERT INTO requests SELECT n, 2, n, 'r', 1 FROM generate_series(7000, 7999) n;
DELETE FROM requests WHERE route IS NULL AND id > 100;
SELECT * FROM settle('latency');
DELETE FROM requests WHERE id = 7500 OR route = 1;
SELECT * FROM settle('latency');
SELECT * FROM held();

-- The runs follow a sealed group too.
SELECT rollup.seal('latency', 'route = 2');
DELETE FROM requests WHERE id BETWEEN 7000 AND 7005;
SELECT rows_written FROM rollup.refresh('latency', 'incremental');
SELECT rollup.unseal('latency', 'route = 2');
UPDATE requests SET ms = 0 WHERE id = 7999;
SELECT * FROM settle();
