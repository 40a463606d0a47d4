-- Expired groups go for good, with as much of their hidden state as no open row needs.
\i test/support/regress.sql

CREATE TABLE usage (id int PRIMARY KEY, customer int, day int, units int);
INSERT INTO usage SELECT n, nullif(n % 4, 0), n % 10, n FROM generate_series(1, 200) n;
CREATE VIEW daily AS SELECT customer, day, sum(units) AS units FROM usage GROUP BY 1, 2;
CREATE TABLE shapes (name text, query text);
INSERT INTO shapes VALUES
    ('sums', 'SELECT customer, day, count(*) FROM usage GROUP BY 1, 2'),
    ('extremes', 'SELECT customer, day, max(units), avg(units) FROM usage GROUP BY 1, 2 HAVING count(*) > 1'),
    ('distincts', 'SELECT day, count(DISTINCT units), 1000 / count(DISTINCT customer) AS share FROM usage GROUP BY 1'),
    ('twice', 'SELECT day, max(units) FROM daily GROUP BY 1'),
    ('shares', 'SELECT customer, day, units / sum(units) OVER (PARTITION BY day) AS share FROM daily'),
    ('lags', 'SELECT id, day, lag(units) OVER (PARTITION BY day ORDER BY id) FROM usage'),
    ('best', 'SELECT DISTINCT ON (day) day, id FROM usage ORDER BY day, units DESC, id'),
    ('subtotals', 'SELECT day, count(DISTINCT units) FROM usage GROUP BY ROLLUP (1)'),
    -- The open rows of these need what the expired ones were made of.
    ('running', 'SELECT customer, day, sum(units) OVER (PARTITION BY customer ORDER BY day) FROM daily'),
    ('of_all', 'WITH d AS (TABLE daily) SELECT customer, day, units / (SELECT sum(units) FROM d) AS share FROM d'),
    ('top', 'SELECT day, sum(units) FROM usage GROUP BY 1 ORDER BY 2, 1 LIMIT 7'),
    ('growth', 'SELECT a.customer, a.day, a.units - b.units AS more FROM daily a JOIN daily b ON (b.customer, b.day + 1) = (a.customer, a.day)');
SELECT count(define(name, query)) FROM shapes;

CREATE FUNCTION hidden_rows(name regclass) RETURNS bigint LANGUAGE sql AS $$
    SELECT coalesce(sum((xpath('//n/text()', query_to_xml('SELECT count(*) n FROM ' || oid::regclass, false, false, '')))[1]::text::int), 0)
    FROM pg_class WHERE relkind = 'r' AND relname LIKE 'r' || $1::oid || '\_stage%' $$;
CREATE TABLE before AS SELECT name, hidden_rows(name::regclass) FROM shapes;

\set VERBOSITY terse
SELECT count(rollup.expire(name::regclass, 'day < 5')) FROM shapes;
\set VERBOSITY default
UPDATE definitions SET query = format('SELECT * FROM (%s) q WHERE (day < 5) IS NOT TRUE', query);
SELECT name, hidden_rows AS before, hidden_rows(name::regclass) AS after FROM before;

-- Rows come to, go from, and move into and out of the groups whose state is gone.
INSERT INTO usage VALUES (201, 1, 0, 5), (202, 9, 1, 5), (203, 1, 7, 999), (204, 1, NULL, 1);
DELETE FROM usage WHERE day = 2 OR id IN (193, 194, 199);
UPDATE usage SET day = 9 - day WHERE id % 7 = 0;
SELECT * FROM settle();
SELECT name, method, rows_written FROM shapes, rollup.refresh(name::regclass, 'full') WHERE rows_written > 0;
UPDATE usage SET units = units + 1 WHERE id % 3 = 0;
SELECT count(*) FROM settle() WHERE live = 'right' AND stored = 'right' AND method <> 'full';
SELECT sum(hidden_rows(name::regclass)) AS hidden, sum((SELECT count(*) FROM rollup.late(name::regclass))) AS late
FROM shapes WHERE name IN ('extremes', 'distincts');
SELECT name, predicate, kind, rollup.is_sealed(name, '{"day": 1}') FROM rollup.seals WHERE name = 'twice'::regclass;

-- Unsealing brings them back, also one at a time.
SELECT count(rollup.unseal(name::regclass, 'day = 3')) FROM shapes;
UPDATE definitions SET query = query || ' OR day = 3';
DELETE FROM usage WHERE id % 11 = 0;
SELECT count(*) FROM settle() WHERE live = 'right' AND stored = 'right' AND method <> 'full';
SELECT count(rollup.drop(name::regclass)) FROM shapes;

-- A stage can be judged only by keys that it has, and by a predicate that treats equal keys alike.
CREATE TABLE prices (price numeric, shop int);
INSERT INTO prices VALUES (1.0, 1), (1.00, 2), (2, 1), (3, 1);
SELECT define('shops', 'SELECT price, count(DISTINCT shop) FROM prices GROUP BY 1');
SELECT rollup.expire('shops', $$ price::text = '7.00' OR price::text = '2' $$), hidden_rows('shops');
SELECT rollup.expire('shops', 'price > 2.5'), hidden_rows('shops');
SELECT define('ranked', $$ SELECT customer, day, rank() OVER (PARTITION BY day ORDER BY units) FROM daily $$);
SELECT hidden_rows('ranked') AS before, rollup.expire('ranked', 'day = 1 AND customer = 1'), hidden_rows('ranked');
SELECT rollup.drop('shops'), rollup.drop('ranked');

-- The results of volatile calls go too, and so do the sorted runs of a large group.
CREATE SEQUENCE calls;
SELECT rollup.create('drawn', $$ SELECT id, day, nextval('calls') FROM usage $$, 'manual');
SELECT rollup.expire('drawn', 'day < 9 OR day IS NULL');
SELECT hidden_rows('drawn') = count(*) AS shrunk, setval('calls', 1) FROM drawn;
UPDATE usage SET id = -id WHERE day = 0;
SELECT method, rows_written, currval('calls') FROM rollup.refresh('drawn');
SELECT rollup.drop('drawn');
INSERT INTO usage SELECT n, 1, n % 2, n FROM generate_series(1001, 4000) n;
SELECT define('medians', 'SELECT day, percentile_disc(0.5) WITHIN GROUP (ORDER BY units) FROM usage WHERE day < 2 GROUP BY 1');
SELECT hidden_rows('medians') > 2 AS has_runs, rollup.expire('medians', 'day IN (0, 1)');
DELETE FROM usage WHERE id BETWEEN 1001 AND 1010;
SELECT method, hidden_rows('medians') FROM rollup.refresh('medians', 'incremental');

-- It reads the groups that it removes, and no others.
SELECT define('many', 'SELECT id, day, count(DISTINCT units) FROM usage GROUP BY 1, 2');
SELECT reads($$ SELECT rollup.expire('many', 'day = 5') $$) < 100 AS few_rows_read;
