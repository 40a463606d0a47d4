-- rollup.first and rollup.last, and the ends of an ordered array_agg, follow changes without reading their groups.
\i test/support/regress.sql

-- In any query. A NULL order does not count, but a NULL value does. Ties go by the value.
SELECT rollup.first(v, o), rollup.last(v, o), rollup.first(v, (o, v)), rollup.last(v, (o, v)) AS nulls_are_greatest,
       rollup.last(v, o) FILTER (WHERE o < 3), rollup.first(v, o) FILTER (WHERE false)
FROM (VALUES ('b', 1), ('a', 1), (NULL, 2), ('c', 3), ('d', 3), ('z', NULL)) t (v, o);
SELECT n, rollup.first(n::text, -n) OVER (ORDER BY n), rollup.last(ARRAY[n], n) OVER (ORDER BY n ROWS 1 PRECEDING)
FROM generate_series(1, 3) n;
SELECT rollup.first(1, point(1, 1));

CREATE TABLE trades (id int PRIMARY KEY, symbol text, at int, price numeric, note json, tags text[]);
INSERT INTO trades
SELECT n, (ARRAY['big', NULL])[1 + n % 2], n / 6, n % 97, to_json(n), ARRAY[n::text] FROM generate_series(1, 4000) n;
INSERT INTO trades VALUES (4001, 'small', 1, 1.0), (4002, 'small', 1, 1.00), (4003, 'no time', NULL, 5);
CREATE INDEX ON trades (symbol);
ANALYZE trades;

BEGIN;
SET LOCAL parallel_setup_cost = 0; SET LOCAL parallel_tuple_cost = 0; SET LOCAL min_parallel_table_scan_size = 0;
SET LOCAL parallel_leader_participation = off;
EXPLAIN (COSTS OFF) SELECT rollup.first(price, at), rollup.last(note, (price, id)) FROM trades;
SELECT rollup.first(price, at), rollup.last(note, (price, id)) FROM trades;
COMMIT;

SELECT define('bars', $$
    SELECT symbol, rollup.first(price, at) AS open, rollup.last(price, at) AS close, min(at), max(at),
           rollup.last(note, (at, id)) FILTER (WHERE price > 3)::text AS note
    FROM trades GROUP BY 1 $$);
SELECT define('ends', $$
    SELECT symbol, (array_agg(price ORDER BY at DESC, id))[1] AS a, (array_agg(price ORDER BY at, id))[count(*)] AS b,
           (array_agg(id ORDER BY price NULLS FIRST, id))[count(id)] AS c,
           (array_agg(price ORDER BY id))[array_length(array_agg(price), 1)] AS d,
           (array_agg(at ORDER BY id) FILTER (WHERE at < 9))[cardinality(array_agg(id) FILTER (WHERE at < 9))] AS e,
           (array_agg(DISTINCT at ORDER BY at))[1] AS f
    FROM trades GROUP BY 1 $$);
SELECT define('outer_ends', $$
    WITH lists AS (SELECT symbol, array_agg(price ORDER BY id) AS prices, array_agg(id ORDER BY at DESC, id) AS ids,
                          (array_remove(array_agg(price ORDER BY id DESC), NULL))[1] AS known
                   FROM trades GROUP BY 1)
    SELECT symbol, prices[1] AS open, prices[array_upper(prices, 1)] AS close, (SELECT ids[1]), known
    FROM lists LEFT JOIN (VALUES ('big')) v (symbol) USING (symbol) $$);
SELECT define('whole_arrays', $$
    SELECT a[1] AS a, cardinality(a), b[1] AS b, md5(two::text)
    FROM (SELECT array_agg(at ORDER BY id) FROM trades) one (a), (SELECT array_agg(id ORDER BY id) FROM trades) two (b) $$);
SELECT part, strategy FROM rollup.explain($$
    SELECT (array_agg(at ORDER BY id))[1], (array_agg(price ORDER BY id))[2], (array_agg(note ORDER BY id))[count(at)],
           (array_agg(id ORDER BY id) FILTER (WHERE at > 1))[count(*)]
    FROM trades $$) WHERE part ~ 'array_agg';

INSERT INTO trades VALUES (5000, 'big', 999, NULL), (5001, 'new', 1, 1);
UPDATE trades SET price = price + 1 WHERE id < 30 OR id BETWEEN 3990 AND 4000;
DELETE FROM trades WHERE id IN (1, 2, 3, 3999, 4000);
SELECT reads('TABLE bars_live', 'trades') AS bars, reads('TABLE ends_live', 'trades') AS ends;
SELECT * FROM settle();
SELECT * FROM bars ORDER BY 1;
SELECT * FROM ends ORDER BY 1;

-- A small group keeps its first row alone, and a large one may lose all that it keeps.
DELETE FROM trades WHERE id = 4001;
SELECT * FROM settle('bars');
DELETE FROM trades WHERE id < 1000;
SELECT * FROM settle();
UPDATE trades SET at = -at;
SELECT * FROM settle();

-- With the index that is named, only the next rows are read then. A time bucket is a range of it.
CREATE TABLE ticks (symbol text NOT NULL, at timestamp, price int);
INSERT INTO ticks
SELECT n % 2, timestamp '2025-01-01' + nullif(n / 3, 7) * interval '1 minute', n % 89 FROM generate_series(1, 12000) n;
\set daily 'SELECT symbol, at::date, rollup.first(price, at), rollup.last(price, at) FILTER (WHERE price > 9) FROM ticks GROUP BY 1, 2'
SELECT part, substring(reason FROM 'CREATE INDEX.*') FROM rollup.explain(:'daily') WHERE part ~ 'rollup';
CREATE INDEX ON ticks (symbol, at);
CREATE INDEX ON ticks (price);
ANALYZE ticks;
SELECT define('daily', :'daily'), define('latest', 'SELECT rollup.last(at, price) FROM ticks');
DELETE FROM ticks WHERE symbol = '1' AND at < '2025-01-01 06:00' OR at > '2025-01-03 15:00' OR price > 85;
SELECT reads('TABLE daily_live', 'ticks') < 1000 AS daily, reads('TABLE latest_live', 'ticks') < 400 AS latest;
SELECT * FROM settle('daily', 'latest');

-- There are no arrays of arrays, so no spare rows.
SELECT define('tagged', 'SELECT rollup.first(tags, id), rollup.last(id, tags) FROM trades');
DELETE FROM trades WHERE id = 1000;
SELECT * FROM settle('tagged');

-- They re-roll where the rollup also has the order.
SELECT column_name, additive, reroll FROM rollup.measures WHERE name = 'bars'::regclass;
SELECT define('market', 'SELECT rollup.first(open, min), rollup.last(close, max) FROM bars');
SELECT (SELECT ROW(m.*) FROM market m) = ROW(rollup.first(price, at), rollup.last(price, at)) FROM trades;

\i test/support/rewrite.sql
SELECT define('hours', $$
    SELECT symbol, at / 10 AS hour, rollup.first(price, at), rollup.last(id, (price, id)) FILTER (WHERE price < 3),
           (array_agg(price ORDER BY at DESC, id))[1], (array_agg(id ORDER BY price, id) FILTER (WHERE price > 95))[1] AS high
    FROM trades GROUP BY 1, 2 $$);
SELECT count(rollup.drop(name)) FROM unnest('{market, bars, ends, outer_ends, whole_arrays, tagged}'::regclass[]) name;
CREATE TABLE symbols AS SELECT unnest('{big, none}'::text[]) AS symbol;
UPDATE trades SET price = 0.5 WHERE id % 500 = 0;
SELECT * FROM answer(
    'SELECT symbol, rollup.first(price, at) FROM trades GROUP BY 1',
    'SELECT rollup.last(id, (price, id)) FILTER (WHERE price < 3) FROM trades',
    $$SELECT rollup.first(price, at) FILTER (WHERE symbol = 'big') FROM trades$$,
    'SELECT symbol, (array_agg(price ORDER BY at NULLS LAST, id DESC))[count(*)] FROM trades GROUP BY ROLLUP (1)',
    'SELECT symbol, (array_agg(id ORDER BY price, id) FILTER (WHERE price > 95))[1] FROM trades GROUP BY 1',
    'SELECT rollup.last(symbol, at / 10) FROM trades',
    'SELECT s.symbol, rollup.first(price, at) FROM symbols s LEFT JOIN trades USING (symbol) GROUP BY 1',
    'SELECT s.symbol, (array_agg(price ORDER BY at DESC, id))[1] FROM symbols s LEFT JOIN trades USING (symbol) GROUP BY 1',
    'SELECT rollup.last(price, at) FROM trades',
    'SELECT (array_agg(price ORDER BY at, id))[1] FROM trades');
