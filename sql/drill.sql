\i test/support/regress.sql

CREATE TABLE usage (id int PRIMARY KEY, customer int, units int);
CREATE TABLE customers (id int PRIMARY KEY, region text);
INSERT INTO usage VALUES (11, 1, 1), (12, 2, 2), (13, NULL, 3), (14, 1, 4), (15, 2, 5);
INSERT INTO customers VALUES (1, 'south'), (2, 'south'), (3, 'north');
CREATE VIEW large AS SELECT customer, units * 2 AS doubled FROM usage WHERE units > 1;

-- Whole rows, as they are now. A whole row of the rollup serves as a key.
SELECT define('totals', 'SELECT customer AS "Who ""pays""", sum(units) FROM usage GROUP BY 1');
INSERT INTO usage VALUES (16, NULL, 6);
SELECT d.* FROM totals t, rollup.drill('totals', to_jsonb(t)) d WHERE sum = 3 ORDER BY data;
SELECT count(*) FROM rollup.drill('totals', '{}');
SELECT count(*) FROM rollup.drill('totals', '{"Who \"pays\"": 9}');
SELECT * FROM rollup.drill('totals', '{"customer": 1}');
SELECT * FROM rollup.drill('totals', '[1]');

-- It goes one level down.
SELECT define('overall', 'SELECT sum(sum) FROM totals');
SELECT source, count(*) FROM rollup.drill('overall', '{}') GROUP BY 1;

CREATE FUNCTION behind(query text, key jsonb, OUT ids text) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM rollup.create('drilled', query, 'manual');
    SELECT string_agg(data ->> 'id', ' ' ORDER BY data -> 'id') INTO ids FROM rollup.drill('drilled', key);
    PERFORM rollup.drop('drilled');
END $$;

-- Joins give the rows of each side, and each once.
\set regions 'SELECT region, sum(units) FROM usage FULL JOIN customers c ON c.id = customer GROUP BY 1'
SELECT key, behind(:'regions', key) FROM (VALUES ('{"region": "south"}'::jsonb), ('{"region": "north"}'), ('{"region": null}')) k (key);
SELECT behind($$ WITH u AS (TABLE usage) SELECT a.customer, count(*) FROM u a JOIN u b USING (customer) GROUP BY 1 $$,
              '{"customer": 1}');
SELECT behind($$ SELECT customer, count(*) FROM ((TABLE usage) u FULL JOIN customers c (customer) USING (customer)) j
                 GROUP BY 1 $$, '{"customer": 1}');

SELECT behind('SELECT customer, sum(doubled) FROM large GROUP BY 1', '{"customer": 1}');
SELECT behind('SELECT customer FROM usage UNION SELECT id FROM customers', '{"customer": 1}');
SELECT behind('SELECT DISTINCT units % 2 AS odd FROM usage', '{"odd": 1}');
SELECT behind('SELECT ARRAY[customer] AS list, count(*) FROM usage GROUP BY 1', '{"list": [2]}');
SELECT behind('SELECT customer, sum(units) FROM usage GROUP BY 1 HAVING sum(units) > 5', '{}');
SELECT behind('SELECT customer, sum(units) FROM usage GROUP BY 1 ORDER BY 2 LIMIT 1', '{}');
SELECT behind('SELECT total, count(*) FROM (SELECT sum(units) AS total FROM usage GROUP BY customer) t GROUP BY 1',
              '{"total": 7}');
SELECT behind('SELECT customer, units, count(*) FROM usage GROUP BY ROLLUP (1, 2)', '{"customer": 1, "units": null}');

-- Equal rows are two rows, and a partition's come in the parent's shape.
CREATE TABLE parts (id int, kind int) PARTITION BY LIST (kind);
CREATE TABLE other_parts (kind int, id int);
ALTER TABLE parts ATTACH PARTITION other_parts DEFAULT;
INSERT INTO parts VALUES (7, 1), (7, 1), (8, 2);
SELECT behind('SELECT kind, count(*) FROM parts GROUP BY 1', '{"kind": 1}');

-- A time bucket is a range of the index, in the rollup's time zone.
CREATE TABLE events AS SELECT timestamptz '2024-01-01' + n * interval '1 hour' AS at FROM generate_series(0, 9999) n;
CREATE INDEX ON events (at);
ANALYZE events;
SELECT define('daily', $$ SELECT date_trunc('day', at) AS day, count(*) FROM events GROUP BY 1 $$);
SET TimeZone = 'America/New_York';
SELECT count(*), min((data ->> 'at')::timestamptz) FROM rollup.drill('daily', '{"day": "2024-02-01T00:00:00Z"}');
SELECT reads($$ SELECT count(*) FROM rollup.drill('daily', '{"day": "2024-02-01T00:00:00Z"}') $$, 'events') < 50 AS few;
