-- Float sums are exact, so a value that came and went leaves no trace.
\i test/support/regress.sql

CREATE TABLE samples (id int, x float8, y real);
INSERT INTO samples VALUES (1, 0.25, 0.25), (2, 0.5, 0.5);
SELECT define('sums', 'SELECT sum(x) AS x, avg(x) AS mean_x, sum(y) AS y, avg(y) AS mean_y FROM samples');

-- A running float sum would lose the small values under the large one.
INSERT INTO samples VALUES (3, 1e150, 2 ^ 100);
SELECT * FROM settle();
DELETE FROM samples WHERE id = 3;
SELECT * FROM settle();
TABLE sums;

INSERT INTO samples VALUES (4, 'Infinity', '-Infinity');
SELECT * FROM settle();
TABLE sums;
INSERT INTO samples VALUES (5, '-Infinity', 'NaN');
SELECT * FROM settle();
TABLE sums;
DELETE FROM samples WHERE id > 2;
SELECT * FROM settle();
TABLE sums;

-- Many refreshes add up no rounding.
DO $$
BEGIN
    FOR n IN 1..50 LOOP
        UPDATE samples SET x = sqrt(n + id) * 10 ^ (n % 20), y = ln(n);
        PERFORM rollup.refresh('sums', 'incremental');
    END LOOP;
END $$;
UPDATE samples SET x = id * 0.125, y = id;
SELECT * FROM settle();
TABLE sums;

-- The smallest floats there are.
DELETE FROM samples;
INSERT INTO samples VALUES (6, '5e-324', '1e-45'), (7, '1.5e-323', '1e-45');
SELECT * FROM settle();
TABLE sums;

-- Every digit of a value is kept, not the fifteen that a cast to numeric gives.
DELETE FROM samples;
INSERT INTO samples VALUES (8, 0.1::float8 + 0.2::float8, 16777216);
SELECT * FROM settle();
TABLE sums;

UPDATE samples SET x = NULL, y = NULL;
SELECT * FROM settle();
TABLE sums;
