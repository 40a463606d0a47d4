-- rollup.culprits names the source rows on which the query fails.
\i test/support/regress.sql

CREATE TABLE shops (id int PRIMARY KEY, name text COLLATE "C", rate int, zone text);
CREATE TABLE sales (id int, shop int, amount text, units int, tags jsonb) PARTITION BY RANGE (id);
CREATE TABLE sales_low PARTITION OF sales FOR VALUES FROM (0) TO (5);
CREATE TABLE sales_high (tags jsonb, units int, amount text, shop int, id int);
ALTER TABLE sales ATTACH PARTITION sales_high DEFAULT;
INSERT INTO shops VALUES (1, 'a', 2, '1'), (2, 'b', 0, '2'), (3, 'c', 1, 'x');
INSERT INTO sales VALUES (1, 1, '5', 1, '[1]'), (2, 1, 'n/a', 2, '[]'), (3, 2, '7', 0, '3'), (4, 3, '8', 4, '["x"]'),
                         (5, 3, '', -4, NULL), (6, NULL, '9', 6, '[2]');
CREATE VIEW "named sales" AS SELECT s.*, name, rate FROM sales s LEFT JOIN shops ON shops.id = shop;

CREATE FUNCTION blamed(query text) RETURNS SETOF text LANGUAGE plpgsql SET client_min_messages = warning AS $$
BEGIN
    PERFORM rollup.create('r', query, 'manual', populate => false);
    RETURN QUERY SELECT concat(string_agg(concat(source, ' ', data->>'id'), ', ' ORDER BY source::text, data->>'id'), ': ', error)
                 FROM rollup.culprits('r') GROUP BY error ORDER BY 1;
    PERFORM rollup.drop('r');
END $$;
\pset tuples_only on
\pset format unaligned

-- Measures, keys, filters and windows.
SELECT blamed('SELECT shop, sum(units) FROM sales GROUP BY 1');
SELECT blamed('SELECT shop, sum(amount::int), max(12 / units) FROM sales GROUP BY 1');
SELECT blamed('SELECT amount::int / 2 AS half, amount::int / 2 + count(*) AS n FROM sales GROUP BY ROLLUP (1) HAVING grouping(amount::int / 2) = 0');
SELECT blamed('SELECT id FROM sales WHERE amount::int > 5');
SELECT blamed('SELECT id, sum(amount::int) OVER (PARTITION BY shop ORDER BY 12 / units) FROM sales');
SELECT blamed('SELECT id, 12 / lag(units) OVER (ORDER BY id) AS growth FROM sales');
SELECT blamed('SELECT DISTINCT amount::numeric FROM sales ORDER BY 1 LIMIT 1');
SELECT blamed($$ SELECT 12 / units AS a FROM sales WHERE id < 9 - 2 AND date '2020-01-01' + id < now() - interval '1 day' AND amount LIKE ANY (SELECT '%' FROM shops) $$);

-- A row that the query keeps from an expression is not to blame.
SELECT blamed($$ SELECT sum(12 / units) AS a, sum(amount::int) FILTER (WHERE id > 2) AS b, sum(CASE shop WHEN 1 THEN amount::int END) AS c FROM sales $$);
SELECT blamed($$ SELECT 12 / units AS a FROM sales WHERE amount ~ '^\d+$' AND amount::int > 0 $$);

-- Of a join, only the rows that the expression reads, also through views and subqueries.
SELECT blamed('SELECT name, sum(amount::int) FROM sales JOIN shops ON shops.id = shop GROUP BY 1');
SELECT blamed('SELECT name, sum(amount::int) FROM "named sales" GROUP BY 1');
SELECT blamed('SELECT sum(units / rate) FROM "named sales"');
SELECT blamed('SELECT count(*) FROM sales FULL JOIN shops ON shop = zone::int');
SELECT blamed('SELECT id, zone::int FROM (sales JOIN shops USING (id)) j');
SELECT blamed('WITH c (v) AS MATERIALIZED (SELECT amount FROM sales UNION SELECT zone FROM shops) SELECT sum(a.v::int) FROM c a JOIN c b USING (v)');
SELECT blamed('SELECT v::int FROM (SELECT DISTINCT zone FROM shops) d (v)');
SELECT blamed('SELECT id FROM sales WHERE 12 / units IN (SELECT zone::int FROM shops)');
SELECT blamed('SELECT id, (SELECT zone FROM shops WHERE shops.id = shop)::int AS zone FROM sales');
SELECT blamed('SELECT id FROM shops WHERE EXISTS (SELECT FROM sales WHERE shop = shops.id AND units / rate > 9)');
SELECT blamed('SELECT amount::int FROM sales EXCEPT SELECT id FROM shops');
SELECT blamed('WITH RECURSIVE up (id) AS (SELECT 1 UNION SELECT zone::int + 1 FROM shops JOIN up USING (id)) TABLE up');
SELECT blamed('SELECT sum(a.amount::int) FROM sales a, sales_low b WHERE b.amount::int > 0');

-- An error in what is worked out for a group is down to all its rows.
SELECT blamed('SELECT shop, count(*) / sum(units) AS share FROM sales GROUP BY 1');
SELECT blamed('SELECT 1 / total AS share FROM (SELECT shop, sum(units) AS total FROM sales GROUP BY 1) g JOIN shops ON id = shop');
SELECT blamed('SELECT shop, (SELECT max(shop / rate) FROM shops WHERE id = shop) FROM sales GROUP BY 1');
SELECT blamed('SELECT id, 1 / (SELECT count(*) FROM sales WHERE shop = shops.id AND units > 0) AS share FROM shops');
SELECT blamed('SELECT name, 1 / count(s.id) AS share FROM shops LEFT JOIN sales s ON shop = shops.id AND units > 0 GROUP BY 1');
SELECT blamed('SELECT 1 / total AS share FROM (SELECT sum(units) AS total FROM sales GROUP BY ROLLUP (shop)) g');

-- Functions that return sets, aggregates that refuse a value, and a subquery with two rows.
SELECT blamed('SELECT sum(tag::int) FROM sales, jsonb_array_elements_text(tags) tag');
SELECT blamed('SELECT jsonb_array_elements_text(tags)::int AS tag FROM sales');
SELECT blamed('SELECT a FROM sales, jsonb_to_recordset(tags) AS t (a int) WHERE id < 4');
SELECT blamed('SELECT jsonb_object_agg(shop, units) FROM sales');
SELECT blamed('SELECT id, (SELECT units FROM sales WHERE shop = shops.id) FROM shops WHERE id < 3');
-- No row is to blame for this one.
SELECT blamed('SELECT sum(1e308::float8) FROM sales');

-- A failed refresh says where to look. It has taken back the rows upstream, which are found all the same.
DELETE FROM sales WHERE id > 2;
SELECT define('totals', 'SELECT shop AS id, sum(units) AS units FROM sales GROUP BY 1'), define('shares', 'SELECT id, 12 / units AS share FROM totals');
INSERT INTO sales VALUES (3, 2, '7', 0);
SELECT rollup.refresh('shares');
SELECT * FROM rollup.culprits('shares');
SELECT define('sums', 'SELECT sum(amount::int) FROM sales');

-- The sources are read twice, however many rows are bad.
CREATE TABLE many AS SELECT n AS id, n % 3 + 1 AS shop, CASE WHEN n % 2 = 0 THEN 'x' END || n AS amount FROM generate_series(1, 4000) n;
ANALYZE many, shops;
SELECT FROM rollup.create('big', 'SELECT name, sum(amount::int) FROM many JOIN shops ON shops.id = shop GROUP BY 1', 'manual', populate => false);
SELECT count(*), count(*) FILTER (WHERE error LIKE '%"' || (data->>'amount') || '"') FROM rollup.culprits('big');
SELECT reads($$ SELECT count(*) FROM rollup.culprits('big') $$, 'many') <= 3 * 4000;
SELECT count(*), sum(length(line)) > 4000 FROM blamed('SELECT id / (SELECT sum(shop - shop) FROM many) AS share FROM many') line;

-- It takes the rights of drill, and tells nothing of the rows that row security hides.
CREATE ROLE regress_clerk;
SET ROLE regress_clerk;
SELECT * FROM rollup.culprits('big');
RESET ROLE;
GRANT SELECT ON big, many TO regress_clerk;
SET ROLE regress_clerk;
SELECT * FROM rollup.culprits('big');
RESET ROLE;
GRANT SELECT ON shops TO regress_clerk;
ALTER TABLE many ENABLE ROW LEVEL SECURITY;
ALTER TABLE shops ENABLE ROW LEVEL SECURITY;
CREATE POLICY few ON many USING (id < 9);
CREATE POLICY few ON shops USING (id <> 1);
SET ROLE regress_clerk;
SELECT * FROM rollup.culprits('big') ORDER BY error;
RESET ROLE;
ALTER POLICY few ON many USING (id % 2 = 1);
SET ROLE regress_clerk;
SELECT count(*) FROM rollup.culprits('big');
RESET ROLE;
DROP OWNED BY regress_clerk;
DROP ROLE regress_clerk;

SELECT rollup.culprits('shops');
SELECT rollup.culprits(NULL);
SELECT rollup.attempt(1, 0, '', 1);
