-- rollup.explain lists the stages of a nested query from the sources upwards.
\i test/support/regress.sql

CREATE TABLE customers (id int PRIMARY KEY, region text);
CREATE TABLE orders (id int PRIMARY KEY, customer int, amount int, at timestamptz);
\pset format unaligned

SELECT * FROM rollup.explain($$
    SELECT region, total, rank() OVER (ORDER BY total DESC)
    FROM (SELECT region, sum(amount) AS total FROM customers c LEFT JOIN orders o ON o.customer = c.id
          WHERE at > now() - interval '30 days' GROUP BY 1) totals
    ORDER BY 3, 1 LIMIT 5 $$);

CREATE INDEX ON orders (customer);
SELECT * FROM rollup.explain($$
    SELECT id FROM customers c WHERE NOT EXISTS (SELECT FROM orders WHERE customer = c.id)
    EXCEPT
    SELECT customer FROM orders o WHERE amount > (SELECT avg(amount) FROM orders WHERE customer = o.customer) $$);

-- What the result does not need is no stage.
SELECT part FROM rollup.explain('SELECT customer FROM (SELECT customer, max(amount) FROM orders GROUP BY 1) o');

SELECT * FROM rollup.explain($$
    WITH RECURSIVE up (n) AS (SELECT id FROM orders UNION SELECT n / 2 FROM up) SELECT count(*) FROM up $$);
