-- A seal's predicate is evaluated for as long as the seal lasts, so it must keep its meaning.
\i test/support/regress.sql
CREATE TABLE orders (code text, cents int);
INSERT INTO orders VALUES ('1', 10), ('7', 20);
SELECT define('by_code', 'SELECT code, sum(cents) AS cents, count(*) AS orders FROM orders GROUP BY 1');

CREATE FUNCTION is_old(text) RETURNS boolean LANGUAGE sql IMMUTABLE RETURN $1 = '1';
SELECT rollup.seal('by_code', 'is_old(code)');
SELECT rollup.seal('by_code', '1 / (code::int - 7) = 0');
SELECT count(*) FROM rollup.seals;

-- Dropping a column drops the only copy of its sealed values.
SELECT rollup.seal('by_code', 'code::int < 5');
SELECT rollup.create('by_code', 'SELECT code, sum(cents) AS cents FROM orders GROUP BY 1', 'manual', replace => true);

-- A later key may make a predicate fail. Unsealing everything by force still works.
INSERT INTO orders VALUES ('x', 1), ('1', 2);
SELECT method FROM rollup.refresh('by_code');
SELECT rollup.unseal('by_code', 'true', force => true);
SELECT difference('by_code', 'SELECT code, sum(cents) FROM orders GROUP BY 1');
