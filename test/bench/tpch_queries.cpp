#include "bench/tpch.h"

namespace rollup::test::bench {

const std::array<const char*, 22> tpch_queries{
    R"(-- 1
    SELECT l_flag, l_status, sum(l_quantity) AS quantity, sum(l_price) AS base,
           sum(l_price * (1 - l_discount)) AS discounted, sum(l_price * (1 - l_discount) * (1 + l_tax)) AS charged,
           avg(l_quantity) AS avg_quantity, avg(l_price) AS avg_price, avg(l_discount) AS avg_discount, count(*)
    FROM lineitem WHERE l_shipped <= '1998-09-02' GROUP BY 1, 2 ORDER BY 1, 2)",
    R"(-- 2
    SELECT s_balance, s_name, n_name, p_key, p_maker, s_address, s_phone, s_comment
    FROM part, supplier, partsupp, nation, region
    WHERE p_key = ps_part AND s_key = ps_supplier AND p_size = 15 AND p_type LIKE '%BRASS' AND s_nation = n_key
      AND n_region = r_key AND r_name = 'EUROPE'
      AND ps_cost = (SELECT min(ps_cost) FROM partsupp, supplier, nation, region
                     WHERE p_key = ps_part AND s_key = ps_supplier AND s_nation = n_key AND n_region = r_key
                       AND r_name = 'EUROPE')
    ORDER BY s_balance DESC, n_name, s_name, p_key LIMIT 100)",
    R"(-- 3
    SELECT l_order, sum(l_price * (1 - l_discount)) AS revenue, o_date, o_shipping FROM customer, orders, lineitem
    WHERE c_segment = 'BUILDING' AND c_key = o_customer AND l_order = o_key AND o_date < '1995-03-15'
      AND l_shipped > '1995-03-15'
    GROUP BY l_order, o_date, o_shipping ORDER BY revenue DESC, o_date, l_order LIMIT 10)",
    R"(-- 4
    SELECT o_priority, count(*) FROM orders
    WHERE o_date >= '1993-07-01' AND o_date < '1993-10-01'
      AND EXISTS (SELECT * FROM lineitem WHERE l_order = o_key AND l_promised < l_received)
    GROUP BY 1 ORDER BY 1)",
    R"(-- 5
    SELECT n_name, sum(l_price * (1 - l_discount)) AS revenue
    FROM customer, orders, lineitem, supplier, nation, region
    WHERE c_key = o_customer AND l_order = o_key AND l_supplier = s_key AND c_nation = s_nation AND s_nation = n_key
      AND n_region = r_key AND r_name = 'ASIA' AND o_date >= '1994-01-01' AND o_date < '1995-01-01'
    GROUP BY 1 ORDER BY 2 DESC)",
    R"(-- 6
    SELECT sum(l_price * l_discount) AS revenue FROM lineitem
    WHERE l_shipped >= '1994-01-01' AND l_shipped < '1995-01-01' AND l_discount BETWEEN 0.05 AND 0.07
      AND l_quantity < 24)",
    R"(-- 7
    SELECT seller, buyer, year, sum(volume) AS revenue
    FROM (SELECT n1.n_name AS seller, n2.n_name AS buyer, extract(year FROM l_shipped) AS year,
                 l_price * (1 - l_discount) AS volume
          FROM supplier, lineitem, orders, customer, nation n1, nation n2
          WHERE s_key = l_supplier AND o_key = l_order AND c_key = o_customer AND s_nation = n1.n_key
            AND c_nation = n2.n_key AND l_shipped BETWEEN '1995-01-01' AND '1996-12-31'
            AND (n1.n_name = 'FRANCE' AND n2.n_name = 'GERMANY' OR n1.n_name = 'GERMANY' AND n2.n_name = 'FRANCE')) s
    GROUP BY 1, 2, 3 ORDER BY 1, 2, 3)",
    R"(-- 8
    SELECT year, sum(CASE WHEN seller = 'BRAZIL' THEN volume ELSE 0 END) / sum(volume) AS share
    FROM (SELECT extract(year FROM o_date) AS year, l_price * (1 - l_discount) AS volume, n2.n_name AS seller
          FROM part, supplier, lineitem, orders, customer, nation n1, nation n2, region
          WHERE p_key = l_part AND s_key = l_supplier AND l_order = o_key AND o_customer = c_key
            AND c_nation = n1.n_key AND n1.n_region = r_key AND r_name = 'AMERICA' AND s_nation = n2.n_key
            AND o_date BETWEEN '1995-01-01' AND '1996-12-31' AND p_type = 'ECONOMY ANODIZED STEEL') s
    GROUP BY 1 ORDER BY 1)",
    R"(-- 9
    SELECT seller, year, sum(amount) AS profit
    FROM (SELECT n_name AS seller, extract(year FROM o_date) AS year,
                 l_price * (1 - l_discount) - ps_cost * l_quantity AS amount
          FROM part, supplier, lineitem, partsupp, orders, nation
          WHERE s_key = l_supplier AND ps_supplier = l_supplier AND ps_part = l_part AND p_key = l_part
            AND o_key = l_order AND s_nation = n_key AND p_name LIKE '%green%') s
    GROUP BY 1, 2 ORDER BY 1, 2 DESC)",
    R"(-- 10
    SELECT c_key, c_name, sum(l_price * (1 - l_discount)) AS revenue, c_balance, n_name, c_address, c_phone, c_comment
    FROM customer, orders, lineitem, nation
    WHERE c_key = o_customer AND l_order = o_key AND o_date >= '1993-10-01' AND o_date < '1994-01-01' AND l_flag = 'R'
      AND c_nation = n_key
    GROUP BY c_key, c_name, c_balance, c_phone, n_name, c_address, c_comment ORDER BY revenue DESC, c_key LIMIT 20)",
    R"(-- 11
    SELECT ps_part, sum(ps_cost * ps_available) AS value FROM partsupp, supplier, nation
    WHERE ps_supplier = s_key AND s_nation = n_key AND n_name = 'GERMANY' GROUP BY 1
    HAVING sum(ps_cost * ps_available) > (SELECT sum(ps_cost * ps_available) * 0.0001 FROM partsupp, supplier, nation
                                          WHERE ps_supplier = s_key AND s_nation = n_key AND n_name = 'GERMANY')
    ORDER BY 2 DESC)",
    R"(-- 12
    SELECT l_mode, sum(CASE WHEN o_priority = '1-URGENT' OR o_priority = '2-HIGH' THEN 1 ELSE 0 END) AS high,
           sum(CASE WHEN o_priority <> '1-URGENT' AND o_priority <> '2-HIGH' THEN 1 ELSE 0 END) AS low
    FROM orders, lineitem
    WHERE o_key = l_order AND l_mode IN ('MAIL', 'SHIP') AND l_promised < l_received AND l_shipped < l_promised
      AND l_received >= '1994-01-01' AND l_received < '1995-01-01'
    GROUP BY 1 ORDER BY 1)",
    R"(-- 13
    SELECT placed, count(*) AS customers
    FROM (SELECT c_key, count(o_key) FROM customer
          LEFT JOIN orders ON c_key = o_customer AND o_comment NOT LIKE '%special%requests%' GROUP BY 1) c (key, placed)
    GROUP BY 1 ORDER BY 2 DESC, 1 DESC)",
    R"(-- 14
    SELECT 100.00 * sum(CASE WHEN p_type LIKE 'PROMO%' THEN l_price * (1 - l_discount) ELSE 0 END)
           / sum(l_price * (1 - l_discount)) AS promoted
    FROM lineitem, part WHERE l_part = p_key AND l_shipped >= '1995-09-01' AND l_shipped < '1995-10-01')",
    R"(-- 15
    WITH revenue AS (SELECT l_supplier AS supplier, sum(l_price * (1 - l_discount)) AS total FROM lineitem
                     WHERE l_shipped >= '1996-01-01' AND l_shipped < '1996-04-01' GROUP BY 1)
    SELECT s_key, s_name, s_address, s_phone, total FROM supplier, revenue
    WHERE s_key = supplier AND total = (SELECT max(total) FROM revenue) ORDER BY 1)",
    R"(-- 16
    SELECT p_brand, p_type, p_size, count(DISTINCT ps_supplier) AS suppliers FROM partsupp, part
    WHERE p_key = ps_part AND p_brand <> 'Brand#45' AND p_type NOT LIKE 'MEDIUM POLISHED%'
      AND p_size IN (49, 14, 23, 45, 19, 3, 36, 9)
      AND ps_supplier NOT IN (SELECT s_key FROM supplier WHERE s_comment LIKE '%Customer%Complaints%')
    GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3)",
    R"(-- 17
    SELECT sum(l_price) / 7.0 AS yearly FROM lineitem, part
    WHERE p_key = l_part AND p_brand = 'Brand#23' AND p_container = 'MED BOX'
      AND l_quantity < (SELECT 0.2 * avg(l_quantity) FROM lineitem WHERE l_part = p_key))",
    R"(-- 18
    SELECT c_name, c_key, o_key, o_date, o_price, sum(l_quantity) FROM customer, orders, lineitem
    WHERE o_key IN (SELECT l_order FROM lineitem GROUP BY 1 HAVING sum(l_quantity) > 300) AND c_key = o_customer
      AND o_key = l_order
    GROUP BY 1, 2, 3, 4, 5 ORDER BY o_price DESC, o_date, o_key LIMIT 100)",
    R"(-- 19
    SELECT sum(l_price * (1 - l_discount)) AS revenue FROM lineitem, part
    WHERE p_key = l_part AND l_mode IN ('AIR', 'AIR REG') AND l_instruction = 'DELIVER IN PERSON'
      AND (p_brand = 'Brand#12' AND p_container IN ('SM CASE', 'SM BOX', 'SM PACK', 'SM PKG')
           AND l_quantity BETWEEN 1 AND 11 AND p_size BETWEEN 1 AND 5
        OR p_brand = 'Brand#23' AND p_container IN ('MED BAG', 'MED BOX', 'MED PKG', 'MED PACK')
           AND l_quantity BETWEEN 10 AND 20 AND p_size BETWEEN 1 AND 10
        OR p_brand = 'Brand#34' AND p_container IN ('LG CASE', 'LG BOX', 'LG PACK', 'LG PKG')
           AND l_quantity BETWEEN 20 AND 30 AND p_size BETWEEN 1 AND 15))",
    R"(-- 20
    SELECT s_name, s_address FROM supplier, nation
    WHERE s_key IN (SELECT ps_supplier FROM partsupp
                    WHERE ps_part IN (SELECT p_key FROM part WHERE p_name LIKE 'forest%')
                      AND ps_available > (SELECT 0.5 * sum(l_quantity) FROM lineitem
                                          WHERE l_part = ps_part AND l_supplier = ps_supplier
                                            AND l_shipped >= '1994-01-01' AND l_shipped < '1995-01-01'))
      AND s_nation = n_key AND n_name = 'CANADA'
    ORDER BY 1)",
    R"(-- 21
    SELECT s_name, count(*) AS waited FROM supplier, lineitem l1, orders, nation
    WHERE s_key = l1.l_supplier AND o_key = l1.l_order AND o_status = 'F' AND l1.l_received > l1.l_promised
      AND EXISTS (SELECT * FROM lineitem l2 WHERE l2.l_order = l1.l_order AND l2.l_supplier <> l1.l_supplier)
      AND NOT EXISTS (SELECT * FROM lineitem l3 WHERE l3.l_order = l1.l_order AND l3.l_supplier <> l1.l_supplier
                        AND l3.l_received > l3.l_promised)
      AND s_nation = n_key AND n_name = 'SAUDI ARABIA'
    GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 100)",
    R"(-- 22
    SELECT code, count(*) AS customers, sum(c_balance) AS balance
    FROM (SELECT substring(c_phone FROM 1 FOR 2) AS code, c_balance FROM customer
          WHERE substring(c_phone FROM 1 FOR 2) IN ('13', '31', '23', '29', '30', '18', '17')
            AND c_balance > (SELECT avg(c_balance) FROM customer
                             WHERE c_balance > 0.00
                               AND substring(c_phone FROM 1 FOR 2) IN ('13', '31', '23', '29', '30', '18', '17'))
            AND NOT EXISTS (SELECT * FROM orders WHERE o_customer = c_key)) s
    GROUP BY 1 ORDER BY 1)",
};

}  // namespace rollup::test::bench
