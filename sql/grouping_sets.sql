-- Subtotals are kept beside the groups, and a NULL key is told from a key that is rolled up.
\i test/support/regress.sql

CREATE TABLE sales (id int, region text, product text, amount int);
SELECT define('subtotals', $$
    SELECT region, product, grouping(region, product), count(*), sum(amount), max(amount)
    FROM sales GROUP BY ROLLUP (region, product) $$);
-- Without grouping() some rows are exact copies of others.
SELECT define('cubed', 'SELECT region, product, sum(amount) FROM sales GROUP BY CUBE (region, product)'),
       define('repeated', 'SELECT region, count(*) FROM sales GROUP BY GROUPING SETS (region, region, (), ())'),
       define('picked', $$
           SELECT upper(region), product, count(DISTINCT amount), array_agg(id ORDER BY id) FROM sales
           GROUP BY GROUPING SETS ((upper(region), product), (upper(region)), ())
           HAVING grouping(product) = 1 OR count(*) > 1 $$);

-- The grand total is there with no rows.
TABLE subtotals;

INSERT INTO sales VALUES (1, 'eu', 'tea', 10), (2, 'eu', 'tea', 20), (3, 'eu', NULL, 1), (4, NULL, NULL, 5);
SELECT pending_changes FROM rollup.status WHERE name = 'subtotals'::regclass;
SELECT reads('SELECT * FROM subtotals_live, cubed_live', 'sales');
SELECT * FROM subtotals_live WHERE region IS NULL ORDER BY 3;
SELECT * FROM settle();
TABLE subtotals ORDER BY 3, 1, 2;
TABLE repeated ORDER BY 1, 2;

-- A move within a region leaves its subtotal and the total unwritten.
UPDATE sales SET product = 'jam' WHERE id = 2;
SELECT * FROM settle();

DELETE FROM sales;
SELECT * FROM settle();
TABLE subtotals;
TABLE repeated;
