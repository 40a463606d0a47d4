-- A row that the query cannot take fails no write, and is forgotten once it has gone.
\i test/support/regress.sql

CREATE TABLE readings (id int, raw text, divisor int);
INSERT INTO readings VALUES (1, '10', 2);
SELECT define('in_measure', 'SELECT sum(raw::int / divisor) FROM readings'),
       define('in_key', 'SELECT raw::int, count(*) FROM readings GROUP BY 1'),
       define('in_where', 'SELECT count(*) FROM readings WHERE 10 / divisor > 1'),
       define('in_projection', 'SELECT id, raw::int FROM readings'),
       define('in_result', 'SELECT id, 10 / sum(divisor) AS share FROM readings GROUP BY 1');

INSERT INTO readings VALUES (2, 'broken', 0), (3, '30', 3);
DELETE FROM readings WHERE id = 2;
SELECT name, live, method, stored FROM settle();

-- While it is there, the rollup fails as the query does, and the table keeps its rows.
INSERT INTO readings VALUES (4, 'broken', 0);
TABLE in_measure_live;
SELECT rollup.refresh('in_measure');
TABLE in_measure;
UPDATE readings SET raw = '40', divisor = 4 WHERE id = 4;
SELECT name, live, method, stored FROM settle();
TABLE in_measure;

-- A user's function may raise any error.
CREATE FUNCTION checked(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF n < 0 THEN RAISE 'negative'; END IF;
    RETURN n;
END $$;
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
SELECT define('in_function', 'SELECT sum(checked(divisor)) FROM readings'),
       define('in_domain', 'SELECT max(divisor::positive) FROM readings');
INSERT INTO readings VALUES (5, '1', -1);
UPDATE readings SET divisor = 5 WHERE id = 5;
SELECT name, live, method, stored FROM settle('in_function', 'in_domain');

-- The changes alone overflow, although the sum never does.
CREATE TABLE payments (amount money);
INSERT INTO payments VALUES (90000000000000000);
SELECT define('paid', 'SELECT sum(amount) FROM payments');
UPDATE payments SET amount = amount - 1::money;
UPDATE payments SET amount = amount - 1::money;
SELECT live, stored FROM settle('paid');
