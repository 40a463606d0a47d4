-- A query is answered from a rollup by what it means, however it is written.
\i test/support/regress.sql
\i test/support/rewrite.sql

CREATE TABLE customers (id int PRIMARY KEY, region text);
CREATE TABLE usage (id serial PRIMARY KEY, customer int, kind varchar(10), units int);
INSERT INTO customers SELECT i, 'region ' || i % 3 FROM generate_series(0, 6) i;
INSERT INTO usage (customer, kind, units)
SELECT nullif(i % 7, 6), 'kind ' || i % 3, nullif(i % 11, 0) FROM generate_series(1, 300) i;
SELECT define('fine', 'SELECT customer, kind, sum(units) FROM usage GROUP BY 1, 2');

-- Groups come, change and go, and nothing is refreshed.
INSERT INTO usage (customer, kind, units) VALUES (9, 'new', 1), (NULL, NULL, NULL);
UPDATE usage SET units = units + 1 WHERE id % 10 = 0;
DELETE FROM usage WHERE customer = 0;
CREATE VIEW totals AS SELECT customer, sum(units) AS units FROM usage GROUP BY 1;
CREATE VIEW renamed AS SELECT customer AS who, units AS amount FROM usage WHERE kind <> 'kind 0';

SELECT * FROM answer(
    'SELECT sum(u.units) AS total, kind, u.customer FROM usage u GROUP BY 3, 2',
    'SELECT kind, count(*), avg(units) FROM usage GROUP BY 1',
    'SELECT count(*), count(units) u, count(id) i, count(customer) c, sum(units) FROM usage',
    'SELECT count(*), count(units) u, sum(units), avg(units) FROM usage WHERE customer = -1',
    'SELECT customer % 2, upper(kind), sum(units) FROM usage WHERE kind LIKE ''k%'' OR customer IS NULL GROUP BY 1, 2',
    'SELECT sum(units) FILTER (WHERE customer < 3), count(*) FILTER (WHERE kind IS NULL) FROM usage',
    'SELECT count(DISTINCT customer), min(kind), array_agg(DISTINCT kind) FROM usage',
    'SELECT DISTINCT kind FROM usage',
    'SELECT customer FROM usage GROUP BY 1 HAVING sum(units) > 10 ORDER BY avg(units) DESC, 1 LIMIT 3',
    'SELECT customer, sum(sum(units)) OVER (ORDER BY customer) FROM usage GROUP BY 1',
    'SELECT customer, kind, upper(kind), grouping(customer, kind), count(*) FROM usage GROUP BY CUBE (1, 2)',
    'SELECT customer / 2, count(*) FROM usage WHERE customer < 0 GROUP BY ROLLUP (1)');

-- The replaced group of customer 0 is never looked at.
SELECT * FROM answer('SELECT count(*) FROM usage WHERE 10 / customer > 2');

-- In, below and beside other parts of a query.
SELECT * FROM answer(
    'SELECT * FROM totals WHERE customer = 2',
    'SELECT who, sum(amount) FROM renamed GROUP BY 1',
    'WITH a AS (TABLE renamed), b AS (SELECT * FROM a WHERE who > 1), c AS (SELECT avg(amount) FROM b) TABLE c',
    'WITH t AS MATERIALIZED (SELECT kind, count(*) FROM usage GROUP BY 1) SELECT a.* FROM t a JOIN t b USING (kind)',
    'SELECT id, (SELECT sum(units) FROM usage WHERE customer = c.id) FROM customers c',
    'SELECT * FROM customers c, LATERAL (SELECT count(*) FROM usage WHERE customer < c.id) n',
    'SELECT count(*) FROM usage WHERE kind = ''new'' UNION ALL SELECT sum(units) FROM usage',
    'SELECT region, count(*), sum(units), count(region) AS n FROM usage JOIN customers c ON c.id = customer GROUP BY 1',
    'SELECT region, avg(units) FROM usage LEFT JOIN customers c ON c.id = customer GROUP BY 1',
    'SELECT customer, count(*) FROM usage JOIN (VALUES (1), (1), (2)) twice (customer) USING (customer) GROUP BY 1',
    'SELECT count(*) FROM usage WHERE EXISTS (SELECT FROM customers c WHERE c.id = customer AND region > ''region 0'')');

-- What the groups cannot tell.
SELECT * FROM answer(
    'SELECT count(*) FROM usage WHERE units > 3',
    'SELECT sum(units / 2) FROM usage',
    'SELECT sum(units) FILTER (WHERE units > 3) FROM usage',
    'SELECT sum(DISTINCT units) FROM usage',
    'SELECT count(usage.*) FROM usage',
    'SELECT count(*) FROM usage WHERE tableoid > 0',
    'SELECT count(*) FROM usage WHERE random() < 2',
    'SELECT count(*) FROM usage TABLESAMPLE BERNOULLI (50) REPEATABLE (1)',
    'SELECT count(*) FROM (SELECT FROM usage LIMIT 5) few',
    'SELECT count(*) FROM (SELECT FROM usage FOR UPDATE) locked',
    'SELECT (SELECT sum(usage.units) FROM customers LIMIT 1) FROM usage');

-- A rollup's WHERE must follow from the query's. What it does above its GROUP BY hides no group.
SELECT rollup.drop('fine');
SELECT define('big', 'SELECT customer, sum(units) FROM usage WHERE units > 3 AND customer > 1 GROUP BY 1
                      HAVING sum(units) > 220 ORDER BY 2 LIMIT 1');
SELECT define('joined', 'SELECT region, sum(units) FROM usage JOIN customers c ON c.id = customer GROUP BY 1');
SELECT define('seen', 'SELECT DISTINCT who FROM renamed');
UPDATE customers SET region = 'moved' WHERE id = 2;
DELETE FROM usage WHERE id % 13 = 0;
SELECT * FROM answer(
    'SELECT customer, sum(units) FROM usage WHERE customer IN (2, 3, 4) AND 3 < units GROUP BY 1',
    'SELECT sum(units) FROM usage WHERE customer > 0 AND units > 3',
    'SELECT sum(units) FROM usage WHERE customer > 1 AND units > 4',
    'SELECT avg(units) FROM customers, usage WHERE customer = customers.id AND region <> ''moved''',
    'SELECT region, sum(units) FROM usage LEFT JOIN customers c ON c.id = customer GROUP BY 1',
    'SELECT region, sum(units) FROM usage JOIN customers c ON c.id > customer GROUP BY 1',
    'SELECT count(*) FROM usage WHERE kind <> ''kind 0''');

-- A rollup without keys has a row even when its source has none.
CREATE TABLE child () INHERITS (usage);
INSERT INTO child (units) VALUES (1000);
SELECT define('total', 'SELECT sum(units) FROM ONLY usage');
SELECT * FROM answer('SELECT sum(units) FROM ONLY usage', 'SELECT sum(units) FROM usage');
DELETE FROM usage;
SELECT * FROM answer('SELECT count(*), sum(units) FROM ONLY usage',
                     'SELECT 1 AS one, count(*) FROM ONLY usage GROUP BY 1',
                     'SELECT region, count(*) FROM ONLY usage, customers GROUP BY 1');
