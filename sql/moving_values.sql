-- Where rows are compared with a value that moves, only those between its old and its new value are read.
\i test/support/regress.sql

CREATE TABLE limits (shop int PRIMARY KEY, low numeric, high numeric, since date, label text);
INSERT INTO limits SELECT n, 100, 900, '2026-01-20', 'shop ' || n FROM generate_series(0, 2) n;
CREATE TABLE sales (id int PRIMARY KEY, shop int, amount numeric, at timestamptz);
INSERT INTO sales
SELECT n, n % 3, nullif(n % 1000, 7), timestamptz '2026-01-01' + n * interval '1 hour' FROM generate_series(1, 2000) n;
CREATE TABLE marks (value numeric);
INSERT INTO marks VALUES (500), (700);

CREATE TABLE queries (name, query) AS VALUES
('above_all', 'SELECT count(*) FROM sales WHERE amount > ALL (SELECT value FROM marks)'),
('average', 'SELECT id FROM sales WHERE amount > (SELECT 0.2 * avg(high) FROM limits)'),
('band', 'SELECT label, count(*) FROM sales JOIN limits USING (shop) WHERE amount >= low AND amount < high GROUP BY 1'),
('beyond', 'SELECT id FROM limits JOIN sales USING (shop) WHERE low > amount OR high <= amount'),
('by_day', 'SELECT label, sum(amount) FROM sales JOIN limits USING (shop) WHERE at::date > since GROUP BY 1'),
('counted', 'SELECT count(*) FROM sales s WHERE amount <= (SELECT count(*) + max(low) FROM limits l WHERE l.shop = s.shop)'),
('filtered', 'SELECT shop, count(*) FILTER (WHERE amount > low), max(id) FILTER (WHERE amount <= high) FROM sales JOIN limits USING (shop) GROUP BY 1'),
('flag', 'SELECT id, amount > (SELECT min(low) FROM limits) AS large FROM sales'),
('integer', 'SELECT count(*) FROM sales WHERE id > (SELECT avg(high) FROM limits)'),
('kept', 'SELECT label, count(id) FROM limits l LEFT JOIN sales s ON s.shop = l.shop AND amount > high GROUP BY 1'),
('lacking', 'SELECT count(*) FROM sales s WHERE NOT EXISTS (SELECT FROM limits l WHERE l.shop = s.shop AND low <= amount)'),
('padded', 'SELECT label, count(*) FROM sales s LEFT JOIN limits l ON s.shop = l.shop AND at >= since GROUP BY 1');

SELECT name, substring(reason FROM 'CREATE INDEX.*') AS index FROM queries, rollup.explain(query)
WHERE reason LIKE '%change sides%';
CREATE INDEX ON sales (amount);
CREATE INDEX ON sales (shop, amount);
CREATE INDEX ON sales (shop, at);
ANALYZE sales, limits, marks;
SELECT e.* FROM queries, rollup.explain(query) e WHERE name = 'band' AND reason LIKE '%sides%';

SELECT DISTINCT define(name, query) FROM queries;
CREATE VIEW verdict AS
SELECT string_agg(s::text, ' ') FILTER (WHERE (live, stored) <> ('right', 'right') OR method = 'full') AS wrong_or_full,
       count(*) FILTER (WHERE written > 0) AS changed
FROM settle() s;

-- Up and down, in one shop and in two.
UPDATE limits SET low = 104, high = 893, since = since + 1 WHERE shop = 1;
UPDATE limits SET low = 97, high = 902, since = since - 1 WHERE shop = 2;
UPDATE marks SET value = 703 WHERE value = 700;
SELECT name, reads(format('SELECT count(*) FROM %s_live', name), 'sales') < 300 AS live_reads_few,
       reads(format('SELECT rollup.refresh(%L, ''incremental'')', name), 'sales') < 300 AS refresh_reads_few
FROM queries;
TABLE verdict;

-- The rows change too, and the two bounds pass each other.
UPDATE limits SET low = 950, high = 50 WHERE shop = 0;
UPDATE sales SET amount = amount + 500, at = at - interval '9 days' WHERE id % 50 = 0;
DELETE FROM sales WHERE id % 70 = 0;
TABLE verdict;

-- A value that moves several times, one that comes back, and one that is only spelled differently.
UPDATE limits SET low = low + 30;
UPDATE limits SET low = low - 45 WHERE shop = 0;
UPDATE limits SET low = low - 30.00 WHERE shop = 1;
UPDATE marks SET value = value - 300;
TABLE verdict;

-- To and from NULL, NaN and infinity. Shop 2 loses its last partner.
UPDATE limits SET low = NULL, since = NULL WHERE shop = 0;
UPDATE limits SET high = 'NaN', since = 'infinity' WHERE shop = 2;
INSERT INTO marks VALUES (NULL);
TABLE verdict;
UPDATE limits SET low = 200, high = 800, since = '2026-02-01';
UPDATE marks SET value = coalesce(value, 1) + 5;
TABLE verdict;

-- Another column changes with the value.
UPDATE limits SET label = upper(label), low = 210 WHERE shop = 1;
DELETE FROM limits WHERE shop = 0;
TABLE verdict;
SELECT count(rollup.drop(name)) FROM queries;

-- A value that is also shown changes every row.
SELECT count(*) FROM rollup.explain('SELECT id, low FROM sales JOIN limits USING (shop) WHERE amount > low')
WHERE reason LIKE '%change sides%';

-- A bound that fails where the query does not work it out.
SELECT define('guarded', 'SELECT count(*) FROM sales JOIN limits USING (shop)
                          WHERE CASE WHEN amount < 0 THEN amount > 1 / low ELSE amount > low END');
UPDATE limits SET low = 0;
SELECT * FROM settle();

-- In the spring gap, local 02:30 is later than 03:10.
SET TimeZone = 'Europe/Berlin';
CREATE TABLE start (local timestamp);
INSERT INTO start VALUES ('2026-03-29 02:30');
CREATE TABLE ticks AS SELECT timestamptz '2026-03-29' + n * interval '5 minutes' AS at FROM generate_series(1, 60) n;
SELECT define('gap', 'SELECT count(*) FROM ticks, start WHERE at >= local');
UPDATE start SET local = '2026-03-29 03:10';
SELECT * FROM settle('gap');
SELECT count(rollup.drop(name)) FROM unnest('{guarded,gap}'::regclass[]) name;

-- Stored groups are found by their measure, also by one that a delete leaves to be read again.
CREATE TABLE orders (id int PRIMARY KEY, buyer int, price numeric);
INSERT INTO orders SELECT n, n % 1000, n % 1000 + n / 1000 FROM generate_series(1, 2000) n;
INSERT INTO orders SELECT n, 0, n - 2000 FROM generate_series(2001, 2100) n;
CREATE INDEX ON orders (buyer);
ANALYZE orders;
SELECT define('by_' || f, format('SELECT buyer, %1$s(price) FROM orders GROUP BY 1
                                  HAVING %1$s(price) > (SELECT avg(price) FROM orders)', f))
FROM unnest('{sum,avg,max}'::text[]) f;
UPDATE orders SET price = price + 3000 WHERE id = 5;
SELECT name, reads(format('SELECT rollup.refresh(%L, ''incremental'')', name)) < 200 AS reads_few
FROM unnest('{by_sum,by_avg,by_max}'::text[]) name;
DELETE FROM orders WHERE id > 2010 OR buyer = 700;
UPDATE orders SET price = NULL WHERE buyer = 800;
TABLE verdict;
UPDATE orders SET price = 'NaN' WHERE id = 7;
TABLE verdict;
UPDATE orders SET price = 1.50 WHERE id = 7;
TABLE verdict;

-- A real has more digits than its cast to numeric shows.
CREATE TABLE wide AS SELECT 1234560 + n AS x FROM generate_series(1, 40) n;
CREATE TABLE mark AS SELECT 1234567::real AS r;
SELECT define('above_real', 'SELECT x FROM wide WHERE x > (SELECT max(r) FROM mark)');
UPDATE mark SET r = 1234584;
SELECT * FROM settle('above_real');
