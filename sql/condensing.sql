-- Changes that the plan cannot tell apart are merged before any expression is evaluated.
\i test/support/regress.sql

SET TimeZone = 'America/St_Johns';
CREATE TABLE customers AS SELECT n AS id, n % 2 AS region FROM generate_series(0, 9) n;
CREATE TABLE usage (customer int, kind text, at timestamptz, small smallint, big bigint, price numeric, paid money);
CREATE SEQUENCE calls MINVALUE 0;
CREATE FUNCTION counted(kind text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    PERFORM nextval('public.calls');
    RETURN kind;
END $$;
CREATE FUNCTION calls_in_refresh(name text) RETURNS bigint LANGUAGE sql AS $$
    SELECT setval('calls', 0);
    SELECT rollup.refresh(name, 'incremental');
    SELECT currval('calls') $$;
SELECT name, define(name, query) FROM (VALUES
    ('daily', $$ SELECT counted(kind), at::date, count(*), count(price) AS priced, sum(small) AS small, avg(big),
                        sum(price) AS price, sum(paid) FILTER (WHERE kind > 'a') AS paid FROM usage GROUP BY 1, 2 $$),
    ('hourly', $$ SELECT region, counted(kind), date_trunc('hour', at) AS hour, date_trunc('month', at) AS month, sum(small)
                  FROM customers JOIN usage ON id = customer GROUP BY 1, 2, 3, 4 $$),
    ('peak', 'SELECT counted(kind), max(small) FROM usage GROUP BY 1'),
    ('squares', 'SELECT counted(kind), sum(small::int * small) FROM usage GROUP BY 1'),
    ('large', 'SELECT counted(kind), sum(small) FROM usage WHERE small > 0 GROUP BY 1'),
    ('regions', 'SELECT counted(kind), sum(region) FROM usage JOIN customers ON id = customer GROUP BY 1')) v (name, query);

-- The last four need each row.
INSERT INTO usage SELECT 1, 'a', timestamptz '2025-05-17 10:00' + n * interval '1 s', 1, n, 1.5, 1 FROM generate_series(1, 1000) n;
SELECT name, calls_in_refresh(name) FROM unnest('{daily, hourly, peak, squares, large, regions}'::text[]) name;
SELECT count(rollup.drop(name)) FROM unnest('{peak, squares, large, regions}'::text[]) name;
SELECT * FROM settle();

-- Totals past their column's type, numerics of every kind, long keys, and a night in which a day began twice.
INSERT INTO usage
SELECT n % 2, CASE WHEN n % 200 = 1 THEN repeat('c', 5000) ELSE (ARRAY['a', 'b'])[n % 5] END,
       CASE WHEN n % 500 = 0 THEN 'infinity' WHEN n % 501 > 0 THEN timestamptz '2006-10-28 22:00' + n * interval '1 s' END,
       CASE WHEN n % 7 > 0 THEN 32767 - n % 2 * 65535 END, CASE WHEN n % 50 = 0 THEN 9223372036854775807 ELSE -n END,
       CASE n % 100 WHEN 0 THEN 1e30 WHEN 1 THEN NULL WHEN 2 THEN 1.000 WHEN 3 THEN 1e-12 ELSE n / 4 END, n
FROM generate_series(1, 16000, 3) n;
INSERT INTO usage (customer, kind, price) VALUES (1, 'a', 'NaN'), (1, 'b', 'Infinity');
SELECT name, live, method, stored FROM settle();
UPDATE usage SET at = at + interval '1 hour', small = 1 WHERE price <> 1.000 AND scale(price) = 0;
DELETE FROM usage WHERE scale(price) > 0 OR price >= 'Infinity';
SELECT name, live, method, stored FROM settle();

-- Both sides of the join.
UPDATE customers SET region = 1 - region;
DELETE FROM usage WHERE kind = 'a';
SELECT name, live, method, stored FROM settle();

-- More groups than are held at once, and then too many to be worth it.
SELECT rollup.drop('daily');
INSERT INTO usage (customer, kind, small) SELECT 1, n / 3, 1 FROM generate_series(0, 59999) n;
SELECT calls_in_refresh('hourly') BETWEEN 20000 AND 21000 AS merged;
INSERT INTO usage (customer, kind, small) SELECT 1, n, 1 FROM generate_series(1, 1000) n;
SELECT calls_in_refresh('hourly');
SELECT name, live, stored FROM settle();

-- One changed row that meets many, which are merged before the join. Either table may be named first.
CREATE TABLE facts AS SELECT n % 3 AS customer, 'k' || n % 2 AS kind, nullif(n % 11, 0) AS amount FROM generate_series(1, 30000) n;
ANALYZE facts, customers;
SELECT name, define(name, query) FROM (VALUES
    ('facts_first', 'SELECT region, counted(kind), count(*), sum(amount) FROM facts JOIN customers ON id = customer GROUP BY 1, 2'),
    ('facts_last', 'SELECT region, counted(kind), avg(amount) FROM customers JOIN facts ON id = customer GROUP BY 1, 2')) v (name, query);
UPDATE customers SET region = 7 WHERE id = 1;
SELECT name, calls_in_refresh(name) FROM unnest('{facts_first, facts_last}'::text[]) name;
DELETE FROM customers WHERE id = 2;
INSERT INTO customers VALUES (0, 7);
SELECT name, live, method, stored FROM settle('facts_first', 'facts_last');
