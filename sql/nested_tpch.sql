-- The shapes of the 22 TPC-H queries, on tiny tables: none is refreshed in full, whichever table changes.
\i test/support/regress.sql

CREATE TABLE region (r_key int PRIMARY KEY, r_name text);
CREATE TABLE nation (n_key int PRIMARY KEY, n_name text, n_region int);
CREATE TABLE supplier (s_key int PRIMARY KEY, s_name text, s_nation int, s_balance numeric(12, 2), s_comment text);
CREATE TABLE customer (c_key int PRIMARY KEY, c_name text, c_nation int, c_phone text, c_balance numeric(12, 2),
                       c_segment char(10));
CREATE TABLE part (p_key int PRIMARY KEY, p_name text, p_brand char(10), p_type varchar(25), p_size int,
                   p_container char(10));
CREATE TABLE partsupp (ps_part int, ps_supplier int, ps_available int, ps_cost numeric(12, 2),
                       PRIMARY KEY (ps_part, ps_supplier));
CREATE TABLE orders (o_key int PRIMARY KEY, o_customer int, o_status char, o_price numeric(12, 2), o_date date,
                     o_priority char(8), o_comment text);
CREATE TABLE lineitem (l_order int, l_number int, l_part int, l_supplier int, l_quantity numeric(12, 2),
                       l_price numeric(12, 2), l_discount numeric(12, 2), l_tax numeric(12, 2), l_flag char,
                       l_status char, l_shipped date, l_promised date, l_received date, l_mode char(10),
                       PRIMARY KEY (l_order, l_number));

-- Dice that fall the same way on every server.
CREATE FUNCTION roll(n int, salt text, sides int) RETURNS int IMMUTABLE
    RETURN ('x' || left(md5(n || salt), 7))::bit(28)::int % sides;
CREATE FUNCTION pick(n int, salt text, VARIADIC words text[]) RETURNS text IMMUTABLE
    RETURN words[1 + roll(n, salt, cardinality(words))];

CREATE PROCEDURE place_orders(low int, high int) LANGUAGE sql AS $$
    INSERT INTO orders
    SELECT n, 1 + roll(n, 'customer', 30), pick(n, 'status', 'F', 'O'), 100 + roll(n, 'price', 900),
           date '1994-01-01' + roll(n, 'date', 900), pick(n, 'priority', '1-URGENT', '2-HIGH', '3-LOW'),
           pick(n, 'comment', 'special late requests', 'none', 'quick')
    FROM generate_series(low, high) n;
    INSERT INTO lineitem
    SELECT o_key, line, p, 1 + (p + 3 * roll(n, 'supplier', 3)) % 10, 1 + roll(n, 'quantity', 50),
           10 + roll(n, 'price', 500), roll(n, 'discount', 10) / 100.0, roll(n, 'tax', 8) / 100.0,
           pick(n, 'flag', 'R', 'A', 'N'), pick(n, 'status', 'F', 'O'), o_date + roll(n, 'shipped', 60),
           o_date + 40 + roll(n, 'promised', 40), o_date + 60 + roll(n, 'received', 20),
           pick(n, 'mode', 'MAIL', 'SHIP', 'AIR')
    FROM orders, generate_series(1, 1 + o_key % 4) line, LATERAL (SELECT o_key * 10 + line AS n) seed,
         LATERAL (SELECT 1 + roll(n, 'part', 20) AS p) chosen
    WHERE o_key BETWEEN low AND high
$$;

INSERT INTO region VALUES (0, 'EUROPE'), (1, 'ASIA');
INSERT INTO nation VALUES (0, 'FRANCE', 0), (1, 'GERMANY', 0), (2, 'INDIA', 1), (3, 'JAPAN', 1);
INSERT INTO supplier
SELECT n, 'supplier ' || n, n % 4, roll(n, 'balance', 999), CASE n WHEN 3 THEN 'Customer made Complaints' ELSE '' END
FROM generate_series(1, 10) n;
INSERT INTO customer
SELECT n, 'customer ' || n, n % 4, 10 + n % 5 || '-555', roll(n, 'balance', 999) - 100,
       pick(n, 'segment', 'BUILDING', 'MACHINERY')
FROM generate_series(1, 45) n;
INSERT INTO part
SELECT n, pick(n, 'name', 'forest green', 'pale green', 'red'), 'Brand#' || n % 3,
       pick(n, 'type', 'PROMO BRASS', 'ECONOMY STEEL', 'SMALL BRASS'), 1 + n % 5, pick(n, 'box', 'SM BOX', 'LG BOX')
FROM generate_series(1, 20) n;
INSERT INTO partsupp
SELECT p, 1 + (p + 3 * s) % 10, roll(p * 10 + s, 'available', 200), 1 + roll(p * 10 + s, 'cost', 20)
FROM generate_series(1, 20) p, generate_series(0, 2) s;
CALL place_orders(1, 150);
ANALYZE region, nation, supplier, customer, part, partsupp, orders, lineitem;

CREATE VIEW revenue AS
SELECT l_supplier AS supplier, sum(l_price * (1 - l_discount)) AS total FROM lineitem
WHERE l_shipped >= date '1995-01-01' AND l_shipped < date '1995-01-01' + interval '6 months' GROUP BY 1;

SELECT name, define(name, query) FROM (VALUES
('q01', $$
    SELECT l_flag, l_status, sum(l_quantity) AS quantity, sum(l_price) AS base,
           sum(l_price * (1 - l_discount)) AS discounted, sum(l_price * (1 - l_discount) * (1 + l_tax)) AS charged,
           avg(l_quantity) AS avg_quantity, avg(l_price) AS avg_price, avg(l_discount) AS avg_discount, count(*)
    FROM lineitem WHERE l_shipped <= date '1996-06-01' - interval '90 days' GROUP BY 1, 2 ORDER BY 1, 2 $$),
('q02', $$
    SELECT s_balance, s_name, n_name, p_key FROM part, supplier, partsupp, nation, region
    WHERE p_key = ps_part AND s_key = ps_supplier AND p_size < 4 AND p_type LIKE '%BRASS' AND s_nation = n_key
      AND n_region = r_key AND r_name = 'EUROPE'
      AND ps_cost = (SELECT min(ps_cost) FROM partsupp, supplier, nation, region
                     WHERE p_key = ps_part AND s_key = ps_supplier AND s_nation = n_key AND n_region = r_key
                       AND r_name = 'EUROPE')
    ORDER BY s_balance DESC, n_name, s_name, p_key LIMIT 5 $$),
('q03', $$
    SELECT l_order, sum(l_price * (1 - l_discount)) AS revenue, o_date, o_priority FROM customer, orders, lineitem
    WHERE c_segment = 'BUILDING' AND c_key = o_customer AND l_order = o_key AND o_date < '1995-09-15'
      AND l_shipped > '1995-03-15'
    GROUP BY l_order, o_date, o_priority ORDER BY revenue DESC, o_date, l_order LIMIT 10 $$),
('q04', $$
    SELECT o_priority, count(*) FROM orders
    WHERE o_date >= '1994-07-01' AND o_date < date '1994-07-01' + interval '1 year'
      AND EXISTS (SELECT * FROM lineitem WHERE l_order = o_key AND l_promised < l_received)
    GROUP BY 1 ORDER BY 1 $$),
('q05', $$
    SELECT n_name, sum(l_price * (1 - l_discount)) AS revenue
    FROM customer, orders, lineitem, supplier, nation, region
    WHERE c_key = o_customer AND l_order = o_key AND l_supplier = s_key AND c_nation = s_nation AND s_nation = n_key
      AND n_region = r_key AND r_name = 'ASIA' AND o_date >= '1994-01-01' AND o_date < '1996-01-01'
    GROUP BY 1 ORDER BY 2 DESC $$),
('q06', $$
    SELECT sum(l_price * l_discount) AS revenue FROM lineitem
    WHERE l_shipped >= '1994-01-01' AND l_shipped < '1995-01-01' AND l_discount BETWEEN 0.06 - 0.02 AND 0.06 + 0.02
      AND l_quantity < 24 $$),
('q07', $$
    SELECT seller, buyer, year, sum(volume) AS revenue
    FROM (SELECT n1.n_name AS seller, n2.n_name AS buyer, extract(year FROM l_shipped) AS year,
                 l_price * (1 - l_discount) AS volume
          FROM supplier, lineitem, orders, customer, nation n1, nation n2
          WHERE s_key = l_supplier AND o_key = l_order AND c_key = o_customer AND s_nation = n1.n_key
            AND c_nation = n2.n_key AND l_shipped BETWEEN '1995-01-01' AND '1996-12-31'
            AND (n1.n_name = 'FRANCE' AND n2.n_name = 'GERMANY' OR n1.n_name = 'GERMANY' AND n2.n_name = 'FRANCE')) s
    GROUP BY 1, 2, 3 ORDER BY 1, 2, 3 $$),
('q08', $$
    SELECT year, sum(CASE WHEN seller = 'INDIA' THEN volume ELSE 0 END) / sum(volume) AS share
    FROM (SELECT extract(year FROM o_date) AS year, l_price * (1 - l_discount) AS volume, n2.n_name AS seller
          FROM part, supplier, lineitem, orders, customer, nation n1, nation n2, region
          WHERE p_key = l_part AND s_key = l_supplier AND l_order = o_key AND o_customer = c_key
            AND c_nation = n1.n_key AND n1.n_region = r_key AND r_name = 'ASIA' AND s_nation = n2.n_key
            AND o_date BETWEEN '1995-01-01' AND '1996-12-31' AND p_type = 'ECONOMY STEEL') s
    GROUP BY 1 ORDER BY 1 $$),
('q09', $$
    SELECT seller, year, sum(amount) AS profit
    FROM (SELECT n_name AS seller, extract(year FROM o_date) AS year,
                 l_price * (1 - l_discount) - ps_cost * l_quantity AS amount
          FROM part, supplier, lineitem, partsupp, orders, nation
          WHERE s_key = l_supplier AND ps_supplier = l_supplier AND ps_part = l_part AND p_key = l_part
            AND o_key = l_order AND s_nation = n_key AND p_name LIKE '%green%') s
    GROUP BY 1, 2 ORDER BY 1, 2 DESC $$),
('q10', $$
    SELECT c_key, c_name, sum(l_price * (1 - l_discount)) AS revenue, c_balance, n_name, c_phone
    FROM customer, orders, lineitem, nation
    WHERE c_key = o_customer AND l_order = o_key AND o_date >= '1994-10-01' AND o_date < '1995-10-01' AND l_flag = 'R'
      AND c_nation = n_key
    GROUP BY c_key, c_name, c_balance, c_phone, n_name ORDER BY revenue DESC, c_key LIMIT 10 $$),
('q11', $$
    SELECT ps_part, sum(ps_cost * ps_available) AS value FROM partsupp, supplier, nation
    WHERE ps_supplier = s_key AND s_nation = n_key AND n_name = 'GERMANY' GROUP BY 1
    HAVING sum(ps_cost * ps_available) > (SELECT sum(ps_cost * ps_available) * 0.05 FROM partsupp, supplier, nation
                                          WHERE ps_supplier = s_key AND s_nation = n_key AND n_name = 'GERMANY')
    ORDER BY 2 DESC $$),
('q12', $$
    SELECT l_mode, sum(CASE WHEN o_priority = '1-URGENT' OR o_priority = '2-HIGH' THEN 1 ELSE 0 END) AS high,
           sum(CASE WHEN o_priority <> '1-URGENT' AND o_priority <> '2-HIGH' THEN 1 ELSE 0 END) AS low
    FROM orders, lineitem
    WHERE o_key = l_order AND l_mode IN ('MAIL', 'SHIP') AND l_promised < l_received AND l_shipped < l_promised
      AND l_received >= '1994-01-01' AND l_received < '1996-01-01'
    GROUP BY 1 ORDER BY 1 $$),
('q13', $$
    SELECT placed, count(*) AS customers
    FROM (SELECT c_key, count(o_key) FROM customer
          LEFT JOIN orders ON c_key = o_customer AND o_comment NOT LIKE '%special%requests%' GROUP BY 1) c (key, placed)
    GROUP BY 1 ORDER BY 2 DESC, 1 DESC $$),
('q14', $$
    SELECT 100.00 * sum(CASE WHEN p_type LIKE 'PROMO%' THEN l_price * (1 - l_discount) ELSE 0 END)
           / sum(l_price * (1 - l_discount)) AS promoted
    FROM lineitem, part WHERE l_part = p_key AND l_shipped >= '1995-03-01' AND l_shipped < '1995-10-01' $$),
('q15', $$
    SELECT s_key, s_name, total FROM supplier, revenue
    WHERE s_key = supplier AND total = (SELECT max(total) FROM revenue) ORDER BY 1 $$),
('q16', $$
    SELECT p_brand, p_type, p_size, count(DISTINCT ps_supplier) AS suppliers FROM partsupp, part
    WHERE p_key = ps_part AND p_brand <> 'Brand#1' AND p_type NOT LIKE 'SMALL%' AND p_size IN (1, 2, 4, 5)
      AND ps_supplier NOT IN (SELECT s_key FROM supplier WHERE s_comment LIKE '%Customer%Complaints%')
    GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3 $$),
('q17', $$
    SELECT sum(l_price) / 7.0 AS yearly FROM lineitem, part
    WHERE p_key = l_part AND p_brand = 'Brand#2' AND p_container = 'SM BOX'
      AND l_quantity < (SELECT 0.5 * avg(l_quantity) FROM lineitem WHERE l_part = p_key) $$),
('q18', $$
    SELECT c_name, c_key, o_key, o_date, o_price, sum(l_quantity) FROM customer, orders, lineitem
    WHERE o_key IN (SELECT l_order FROM lineitem GROUP BY 1 HAVING sum(l_quantity) > 110) AND c_key = o_customer
      AND o_key = l_order
    GROUP BY 1, 2, 3, 4, 5 ORDER BY o_price DESC, o_date, o_key LIMIT 10 $$),
('q19', $$
    SELECT sum(l_price * (1 - l_discount)) AS revenue FROM lineitem, part
    WHERE p_key = l_part AND p_brand = 'Brand#0' AND p_container IN ('SM BOX', 'SM CASE')
          AND l_quantity BETWEEN 1 AND 21 AND p_size BETWEEN 1 AND 3 AND l_mode IN ('AIR', 'MAIL')
       OR p_key = l_part AND p_brand = 'Brand#1' AND p_container IN ('LG BOX', 'LG CASE')
          AND l_quantity BETWEEN 10 AND 40 AND p_size BETWEEN 1 AND 4 AND l_mode IN ('AIR', 'MAIL')
       OR p_key = l_part AND p_brand = 'Brand#2' AND p_container IN ('LG BOX', 'LG CASE')
          AND l_quantity BETWEEN 20 AND 50 AND p_size BETWEEN 1 AND 5 AND l_mode IN ('AIR', 'MAIL') $$),
('q20', $$
    SELECT s_name FROM supplier, nation
    WHERE s_key IN (SELECT ps_supplier FROM partsupp
                    WHERE ps_part IN (SELECT p_key FROM part WHERE p_name LIKE 'forest%')
                      AND ps_available > (SELECT 0.5 * sum(l_quantity) FROM lineitem
                                          WHERE l_part = ps_part AND l_supplier = ps_supplier
                                            AND l_shipped >= '1994-01-01' AND l_shipped < '1995-01-01'))
      AND s_nation = n_key AND n_name = 'GERMANY'
    ORDER BY 1 $$),
('q21', $$
    SELECT s_name, count(*) AS waited FROM supplier, lineitem l1, orders, nation
    WHERE s_key = l1.l_supplier AND o_key = l1.l_order AND o_status = 'F' AND l1.l_received > l1.l_promised
      AND EXISTS (SELECT * FROM lineitem l2 WHERE l2.l_order = l1.l_order AND l2.l_supplier <> l1.l_supplier)
      AND NOT EXISTS (SELECT * FROM lineitem l3 WHERE l3.l_order = l1.l_order AND l3.l_supplier <> l1.l_supplier
                        AND l3.l_received > l3.l_promised)
      AND s_nation = n_key AND n_name = 'GERMANY'
    GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10 $$),
('q22', $$
    SELECT code, count(*) AS customers, sum(c_balance) AS balance
    FROM (SELECT substring(c_phone FROM 1 FOR 2) AS code, c_balance FROM customer
          WHERE substring(c_phone FROM 1 FOR 2) IN ('10', '11', '13')
            AND c_balance > (SELECT avg(c_balance) FROM customer
                             WHERE c_balance > 0.00 AND substring(c_phone FROM 1 FOR 2) IN ('10', '11', '13'))
            AND NOT EXISTS (SELECT * FROM orders WHERE o_customer = c_key)) s
    GROUP BY 1 ORDER BY 1 $$)) queries (name, query);

-- The first column must stay empty. The second shows that the changes mattered.
CREATE VIEW verdict AS
SELECT string_agg(s::text, ' ') FILTER (WHERE (live, stored) <> ('right', 'right') OR method = 'full') AS wrong_or_full,
       string_agg(substr(name, 2), ' ' ORDER BY name) FILTER (WHERE written > 0) AS changed
FROM settle() s;

CALL place_orders(151, 190);
TABLE verdict;

UPDATE lineitem SET l_quantity = 51 - l_quantity, l_received = l_received - 15 WHERE l_order % 3 = 0;
DELETE FROM lineitem WHERE l_order % 11 = 0;
TABLE verdict;

UPDATE orders SET o_customer = o_customer + 12, o_date = o_date + 100, o_status = 'F' WHERE o_key % 4 = 1;
TABLE verdict;

UPDATE partsupp SET ps_cost = 21 - ps_cost, ps_available = ps_available / 10 WHERE ps_part % 4 <> 0;
TABLE verdict;

UPDATE part SET p_brand = 'Brand#2', p_type = 'ECONOMY STEEL', p_name = 'forest green' WHERE p_key % 3 = 1;
TABLE verdict;

UPDATE customer SET c_nation = 3 - c_nation, c_balance = c_balance + 300, c_segment = 'BUILDING' WHERE c_key % 3 = 0;
TABLE verdict;

UPDATE supplier SET s_nation = 1, s_comment = 'Customer Complaints', s_name = upper(s_name) WHERE s_key % 2 = 0;
TABLE verdict;

UPDATE nation SET n_name = CASE n_key WHEN 1 THEN 'INDIA' ELSE 'GERMANY' END WHERE n_key IN (1, 2);
TABLE verdict;

UPDATE region SET r_name = CASE r_key WHEN 0 THEN 'ASIA' ELSE 'EUROPE' END;
TABLE verdict;

-- Every table at once.
CALL place_orders(191, 220);
DELETE FROM lineitem WHERE l_order % 5 = 2;
DELETE FROM orders WHERE o_key % 7 = 3;
UPDATE partsupp SET ps_available = ps_available + 90, ps_cost = ps_cost + ps_supplier WHERE ps_part < 15;
DELETE FROM part WHERE p_key IN (4, 9);
DELETE FROM customer WHERE c_key % 10 = 5;
UPDATE supplier SET s_nation = (s_key + 1) % 4, s_comment = '';
UPDATE nation SET n_name = (ARRAY['FRANCE', 'GERMANY', 'INDIA', 'JAPAN'])[n_key + 1];
UPDATE region SET r_key = 1 - r_key + 2;
UPDATE nation SET n_region = n_region + 2;
TABLE verdict;
