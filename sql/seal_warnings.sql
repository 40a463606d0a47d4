-- A seal warns if purging its groups' source rows would change open rows.
\i test/support/regress.sql

CREATE TABLE payments (customer int, month int, cents int);
CREATE TABLE customers (id int, name text);
CREATE VIEW monthly AS SELECT customer, month, sum(cents) AS cents FROM payments GROUP BY 1, 2;
SELECT define('balances', 'SELECT customer, month, sum(cents) OVER (PARTITION BY customer ORDER BY month) FROM monthly');
SELECT rollup.seal('balances', 'month = 1');
SELECT rollup.seal('balances', 'customer = 1'), rollup.seal('balances', 'true');

\set VERBOSITY terse
CREATE FUNCTION try(query text) RETURNS void LANGUAGE sql AS $$
    SELECT rollup.seal(rollup.create('r', query, 'manual'), 'month = 1');
    SELECT rollup.drop(to_regclass('r')) $$;
\pset tuples_only on
\pset format unaligned

-- These do.
SELECT try('SELECT month, sum(sum(cents)) OVER (ORDER BY month) FROM payments GROUP BY 1');
SELECT try('SELECT month, sum(cents) FROM payments GROUP BY ROLLUP (1)');
SELECT try('SELECT month, sum(cents) FROM payments GROUP BY 1 ORDER BY 2, 1 LIMIT 3');
SELECT try('SELECT DISTINCT ON (customer) customer, month FROM payments ORDER BY 1, 2');
SELECT try('SELECT month, (SELECT sum(cents) FROM payments p WHERE p.month <= m.month) FROM monthly m');
SELECT try('WITH m AS (TABLE monthly) SELECT month, cents / (SELECT sum(cents) FROM m) FROM m');
SELECT try('SELECT a.month, a.cents - b.cents FROM monthly a JOIN monthly b ON a.month = b.month + 1');
SELECT try('SELECT month, 0 FROM monthly UNION ALL SELECT month, lag(cents) OVER (ORDER BY month) FROM monthly');

-- These do not.
SELECT try('SELECT name, month, sum(cents) FROM payments JOIN customers ON id = customer GROUP BY 1, 2');
SELECT try('SELECT month, max(cents), count(DISTINCT customer) FROM monthly GROUP BY 1');
SELECT try('SELECT month, rank() OVER (PARTITION BY month ORDER BY cents) FROM monthly');
SELECT try('SELECT month, customer, sum(cents) FROM payments GROUP BY 1, ROLLUP (2)');
SELECT try('SELECT month, cents / (SELECT sum(cents) FROM payments p WHERE p.month = m.month) FROM monthly m');
SELECT try('SELECT month, a.cents - b.cents FROM monthly a JOIN monthly b USING (month)');
SELECT try('SELECT month, cents FROM monthly UNION ALL SELECT month, -cents FROM monthly');
