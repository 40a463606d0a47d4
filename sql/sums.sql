-- Sums and averages equal the query's to the last digit, and special values leave no trace.
\i test/support/regress.sql

CREATE TABLE ledger (id int, small smallint, big bigint, amount numeric, price money, span interval);
SELECT define('integers', 'SELECT count(small), sum(small), avg(small), sum(big) AS big, avg(big) AS mean FROM ledger'),
       define('numerics', 'SELECT sum(amount), avg(amount) FROM ledger'),
       define('others', 'SELECT sum(price)::numeric AS price, sum(span), avg(span) FROM ledger');

-- With only NULLs a sum is NULL, not zero.
INSERT INTO ledger (id) VALUES (0);
SELECT * FROM integers_live, numerics_live, others_live;

INSERT INTO ledger VALUES (1, 32767, 9223372036854775807, 1.5, 1.25, '1 month'),
                          (2, 32767, 9223372036854775807, 2.12345, 2.50, '1 day 01:00');
SELECT * FROM settle();
SELECT * FROM integers, numerics, others;

-- The scale of a sum is that of its finest value, so it shrinks when that goes.
DELETE FROM ledger WHERE id = 2;
SELECT * FROM settle();
TABLE numerics;
UPDATE ledger SET amount = 1.500 WHERE id = 1;
SELECT * FROM settle('numerics');
TABLE numerics;

INSERT INTO ledger (id, amount) VALUES (3, 'Infinity');
SELECT * FROM settle('numerics');
TABLE numerics;
INSERT INTO ledger (id, amount) VALUES (4, '-Infinity');
SELECT * FROM settle('numerics');
TABLE numerics;
UPDATE ledger SET amount = 'NaN' WHERE id = 3;
SELECT * FROM settle('numerics');
TABLE numerics;
DELETE FROM ledger WHERE id = 3;
SELECT * FROM settle('numerics');
TABLE numerics;
DELETE FROM ledger WHERE id = 4;
SELECT * FROM settle('numerics');
TABLE numerics;

-- Values that cancel give zero, and no values give NULL again.
INSERT INTO ledger SELECT 5, -small, -big, -amount, price * -1, -span FROM ledger WHERE id = 1;
SELECT * FROM settle();
SELECT * FROM integers, numerics, others;
DELETE FROM ledger WHERE id > 0;
SELECT * FROM settle();
SELECT * FROM integers, numerics, others;

-- The least value of a type has no negative, and can still be taken away.
INSERT INTO ledger VALUES (6, -32768, -9223372036854775808, NULL, '-92233720368547758.08', '-2147483648 days');
SELECT * FROM settle('integers', 'others');
DELETE FROM ledger WHERE id = 6;
SELECT name, live, stored FROM settle('integers', 'others');

-- FILTER guards its argument, and expressions over aggregates are worked out afresh.
SELECT define('ratios', $$
    SELECT sum(100 / small) FILTER (WHERE small <> 0) AS guarded, round(sum(amount) / nullif(count(*), 0), 2) AS each,
           CASE WHEN count(*) FILTER (WHERE small = 0) > 0 THEN 'some' ELSE 'none' END AS zeros
    FROM ledger WHERE id > 0 $$);
INSERT INTO ledger (id, small, amount) VALUES (7, 0, 1), (8, 4, 2), (9, 10, 7);
SELECT * FROM settle('ratios');
TABLE ratios;
