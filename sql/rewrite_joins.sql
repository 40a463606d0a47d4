-- A source may be on the optional side of an outer join, and a query may lack a table that a foreign key refers to.
\i test/support/regress.sql
\i test/support/rewrite.sql

CREATE TABLE regions (id int PRIMARY KEY, name text NOT NULL);
CREATE TABLE shops (id int PRIMARY KEY, name text, region int NOT NULL REFERENCES regions);
CREATE TABLE orders (id int PRIMARY KEY, shop int NOT NULL CONSTRAINT of_shop REFERENCES shops, at timestamptz NOT NULL,
                     status text, amount int NOT NULL, tip int);
INSERT INTO regions VALUES (0, 'north'), (1, 'south'), (2, 'empty');
INSERT INTO shops SELECT i, 'shop ' || i, i % 2 FROM generate_series(0, 4) i;
INSERT INTO orders SELECT i, i % 3, timestamptz '2026-01-01' + i * interval '71 minutes', nullif(i % 4, 0), i % 9,
                          nullif(i % 5, 0) FROM generate_series(1, 200) i;
SELECT define('daily', $$ SELECT shop, at::date, coalesce(status, '') AS s, count(*) AS n, sum(amount) AS a, sum(tip) AS t,
    sum(coalesce(tip, 1)) AS c, max(amount), count(DISTINCT tip) AS tips FROM orders GROUP BY 1, 2, 3 $$);
DELETE FROM orders WHERE shop = 2 AND id > 20;

\set all_shops 'FROM shops s LEFT JOIN orders o ON o.shop = s.id'
SELECT * FROM answer(
    'SELECT name, count(*) AS n, count(o.id), count(tip) AS t, sum(amount), avg(amount), max(amount) ' || :'all_shops' || ' GROUP BY 1',
    'SELECT name, sum(s.region) AS r, sum(coalesce(tip, 5)), avg(coalesce(tip, 1)) ' || :'all_shops' || ' GROUP BY 1',
    'SELECT name, sum(CASE WHEN o.id IS NULL THEN 1 ELSE 0 END), array_agg(DISTINCT tip) ' || :'all_shops' || ' GROUP BY 1',
    'SELECT name, count(*) ' || :'all_shops' || ' WHERE o.at IS NULL GROUP BY 1',
    'SELECT name, o.at::date, count(*) ' || :'all_shops' || $$ AND o.at > '2026-01-02 10:17' GROUP BY ROLLUP (1, 2) $$,
    'SELECT name, count(*) ' || :'all_shops' || $$ WHERE o.at > '2026-01-02 10:17' OR o.at IS NULL GROUP BY 1 $$,
    $$ SELECT d, count(o.id), coalesce(sum(amount), 0) FROM generate_series(timestamptz '2025-12-30', '2026-01-12', '1 day') d
       LEFT JOIN orders o ON date_trunc('day', o.at) = d GROUP BY 1 $$,
    $$ SELECT r.name, count(*), sum(amount) FROM orders o RIGHT JOIN shops s ON o.shop = s.id AND s.id > 0
       RIGHT JOIN regions r ON r.id = s.region AND o.at < '2026-01-05 01:00' GROUP BY 1 $$,
    $$ SELECT s.id, o.shop, count(*) FROM orders o FULL JOIN shops s ON o.shop = s.id + 1 GROUP BY 1, 2 $$);
-- The condition reads more than the keys, or a key is not NULL for a shop without orders.
SELECT * FROM answer('SELECT name, count(*) ' || :'all_shops' || ' AND amount > 7 GROUP BY 1',
                     $$ SELECT coalesce(status, ''), count(*) $$ || :'all_shops' || ' GROUP BY 1');

-- The rollup's own condition must be in ON. In WHERE it would let a shop's other orders keep its row of NULLs away.
SELECT rollup.drop('daily');
SELECT define('large', 'SELECT shop, count(*) FROM orders WHERE amount > 7 GROUP BY 1');
SELECT * FROM answer('SELECT name, count(*) ' || :'all_shops' || ' AND amount > 7 GROUP BY 1',
                     'SELECT name, count(*) ' || :'all_shops' || ' WHERE amount > 7 OR amount IS NULL GROUP BY 1');
SELECT rollup.drop('large');

SELECT define('star', $$ SELECT r.name, s.id, at::date, sum(amount), percentile_disc(0.5) WITHIN GROUP (ORDER BY tip)
    FROM orders o JOIN shops s ON s.id = o.shop JOIN regions r ON s.region = r.id GROUP BY 1, 2, 3 $$);
UPDATE shops SET region = 2 WHERE id = 1;
SELECT * FROM answer($$ SELECT shop, sum(amount) FROM orders WHERE at > '2026-01-02 10:17' GROUP BY 1 $$,
                     'SELECT s.id, sum(amount) FROM orders o JOIN shops s ON s.id = o.shop GROUP BY 1',
                     'SELECT name, count(*) ' || :'all_shops' || ' GROUP BY 1',
                     'SELECT at::date, percentile_disc(0.5) WITHIN GROUP (ORDER BY tip) FROM orders GROUP BY 1',
                     'SELECT count(*) FROM shops');

-- Whatever lets an order lack its shop ends that.
PREPARE total AS SELECT sum(amount) FROM orders;
SET rollup.explain_rewrite = on;
EXECUTE total;
BEGIN;
ALTER TABLE orders ALTER CONSTRAINT of_shop DEFERRABLE;
EXECUTE total;
ROLLBACK;
BEGIN;
ALTER TABLE orders ALTER shop DROP NOT NULL;
EXECUTE total;
ROLLBACK;
BEGIN;
ALTER TABLE orders DROP CONSTRAINT of_shop, ADD CONSTRAINT of_shop FOREIGN KEY (shop) REFERENCES shops NOT VALID;
EXECUTE total;
ROLLBACK;
BEGIN ISOLATION LEVEL REPEATABLE READ;
DELETE FROM shops WHERE id = 4;
EXECUTE total;
ROLLBACK;
-- This trigger runs before the check of the foreign key, and supplies the shop.
CREATE FUNCTION open_shop() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE 'total %', (SELECT sum(amount) FROM orders);
    INSERT INTO shops VALUES (NEW.shop, 'new', 0);
    RETURN NULL;
END $$;
CREATE TRIGGER "A_first" AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION open_shop();
INSERT INTO orders VALUES (999, 9, '2026-01-01', '', 1000, 0);
EXECUTE total;
