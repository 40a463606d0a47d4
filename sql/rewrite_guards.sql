-- Where the source's rows stand beside the groups, the query must see no more and no less than it does by itself.
\i test/support/regress.sql
\i test/support/rewrite.sql

-- The time itself depends on the zone.
CREATE TABLE parcels (shipped timestamptz, due date, n int);
INSERT INTO parcels VALUES (NULL, '2026-03-10', 1), ('2026-03-10 02:00', NULL, 10);
SELECT define('by_hour', $$ SELECT date_trunc('hour', coalesce(shipped, due)), sum(n) FROM parcels GROUP BY 1 $$);
SELECT * FROM answer($$ SELECT sum(n) FROM parcels WHERE coalesce(shipped, due) >= '2026-03-10 01:30' $$);
SET TimeZone = 'America/New_York';
SELECT * FROM answer($$ SELECT sum(n) FROM parcels WHERE coalesce(shipped, due) >= '2026-03-10' $$,
                     'SELECT coalesce(shipped, due)::date, sum(n) FROM parcels GROUP BY 1');

-- A bucket of the hour that comes twice is two spans of time.
CREATE TABLE night (at timestamptz, u int);
INSERT INTO night VALUES ('2026-11-01 05:10Z', 1), ('2026-11-01 06:10Z', 2), ('2026-11-01 06:11Z', 3);
\set quarters 'SELECT date_bin(''15 min'', at::timestamp, ''2000-01-01''), array_agg(u ORDER BY u) FROM night'
SELECT define('quarterly', :'quarters' || ' GROUP BY 1');
SELECT * FROM answer(:'quarters' || $$ WHERE at >= '2026-11-01 05:07Z' GROUP BY 1 $$,
                     :'quarters' || $$ WHERE at >= '2026-11-01 04:07Z' GROUP BY 1 $$);
SELECT define('ages', $$ SELECT date_trunc('millennium', at), sum(u) FROM night GROUP BY 1 $$);
SELECT * FROM answer($$ SELECT sum(u) FROM night WHERE at >= '2026-11-01 06:00Z' $$);
SET TimeZone = 'UTC';

-- The settings change after the start.
CREATE DOMAIN moment AS timestamp(3);
CREATE TABLE sales (shop int, at moment, n int, code text);
INSERT INTO sales VALUES (1, '2026-01-05 10:20', 1, '1'), (2, '2026-02-07 10:20', 10, '20'), (0, '1900-03-09', 100, 'n/a');
SELECT define('hourly', $$ SELECT shop, date_trunc('hour', at) AS hour, sum(n), sum(n) FILTER (WHERE n < 50) AS small
    FROM sales GROUP BY 1, 2 $$);
BEGIN;
SET LOCAL app.shop = 1;
DECLARE late CURSOR FOR SELECT floor(extract(epoch FROM at) / 86400), sum(n) FROM sales
    WHERE shop = current_setting('app.shop')::int GROUP BY 1;
SET LOCAL app.shop = 2;
FETCH ALL late;
COMMIT;
SET app.since = '1800-01-01';
SELECT set_config('app.since', since, true),
       (SELECT sum(n) FROM sales WHERE at >= current_setting('app.since')::timestamp AND since IS NOT NULL)
FROM (VALUES ('2026-01-01'), ('2026-02-01')) v (since);

-- A calendar is read twice, so it must give the same each time.
SELECT * FROM answer(
    'SELECT sum(n) FROM sales WHERE at >= (SELECT at FROM sales ORDER BY at DESC LIMIT 1)',
    'SELECT sum(n) FROM sales WHERE at >= (SELECT at FROM sales LIMIT 1)',
    'SELECT sum(n) FROM sales WHERE at >= (SELECT max(at) FROM sales TABLESAMPLE BERNOULLI (100))',
    $$ SELECT to_char(at, 'yyyy-mm-dd"T"HH24') AS a, to_char(at, 'IYYY.IW'), at::date AS b, sum(n) FROM sales GROUP BY 1, 2, 3 $$,
    $$ SELECT to_char(at, '"HH"SS'), sum(n) FROM sales GROUP BY 1 $$,
    'SELECT sum(n) FILTER (WHERE shop = 1 AND n < 50) FROM sales',
    'SELECT sum(CASE WHEN shop > 1 THEN n END) FILTER (WHERE n < 50) FROM sales',
    'SELECT sum(CASE WHEN 100 / shop > 1 THEN n END) FILTER (WHERE n < 50) FROM sales');
SELECT rollup.drop('hourly');

-- A condition, a join or an outer join keeps a key from a row.
CREATE TABLE shops AS SELECT generate_series(1, 3) AS id;
SELECT define('coded', $$ SELECT code::int AS code, count(*) FROM sales WHERE lower(btrim(code)) NOT IN ('n/a', '', '-') GROUP BY 1 $$);
SELECT define('old', $$ SELECT shop, date_trunc('hour', at) AS hour, count(*) FROM sales GROUP BY 1, 2 $$);
SELECT define('none', $$ SELECT n, code = ANY ('{}') AS never, count(*) FROM sales GROUP BY 1, 2 $$);
SELECT rollup.seal('coded', 'code < 10'), rollup.seal('old', $$ hour < '2000-01-01' $$);
SELECT * FROM answer($$ SELECT code::int, count(*) FROM sales WHERE lower(btrim(code)) NOT IN ('n/a', '', '-') GROUP BY 1 $$,
                     'SELECT floor(extract(epoch FROM at))::int / 7200, count(*) FROM sales JOIN shops ON id = shop GROUP BY 1',
                     $$ SELECT id, code = ANY ('{}'), count(*) FROM shops LEFT JOIN sales ON n = id GROUP BY 1, 2 $$);

-- The reader may have no right to a function that only a seal needs.
CREATE FUNCTION band(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1 / 10; END';
SELECT define('banded', 'SELECT u, band(u), count(*) FROM night GROUP BY 1, 2');
SELECT rollup.seal('banded', 'band = 0');
SELECT * FROM answer('SELECT u, count(*) FROM night GROUP BY 1');

-- The counted value is a key, so its stage is read only for the groups that it has.
CREATE TABLE visits (site int, page int, seconds int);
INSERT INTO visits VALUES (1, 1, 5), (1, 2, 0), (2, 2, 7), (3, 1, 0), (4, 1, 9);
\set stayed 'sum(DISTINCT site) FILTER (WHERE seconds > 0)'
SELECT define('stays', 'SELECT site, page, ' || :'stayed' || ' FROM visits GROUP BY 1, 2');
SELECT rollup.seal('stays', 'site = 2');
INSERT INTO visits VALUES (2, 1, 1), (8, 2, 1);
SELECT * FROM answer('SELECT ' || :'stayed' || ' FROM visits', 'SELECT page, ' || :'stayed' || ' FROM visits GROUP BY ROLLUP (1)');

-- No finite time lies at an infinite bound.
CREATE TABLE leases (ends date, n int);
INSERT INTO leases VALUES ('2026-01-05', 1), ('infinity', 10), ('-infinity', 100);
SELECT define('monthly', $$ SELECT date_trunc('month', ends)::date AS month, sum(n) FROM leases GROUP BY 1 $$);
SELECT rollup.seal('monthly', $$ month = 'infinity' $$);
SELECT * FROM answer('SELECT sum(n) FROM leases', $$ SELECT sum(n) FROM leases WHERE ends + 1 < 'infinity' $$,
                     $$ SELECT sum(n) FROM leases WHERE ends - 1 > '-infinity' $$);
