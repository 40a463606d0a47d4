-- Min and max look at the source only when every leading value that they stored has gone.
\i test/support/regress.sql

CREATE TABLE bids (item int, price int);
INSERT INTO bids SELECT item, n FROM generate_series(1, 20) item, generate_series(1, 1000) n;
CREATE INDEX ON bids (item);
ANALYZE bids;
SELECT define('ranges', 'SELECT item, min(price), max(price) FROM bids GROUP BY 1');

-- A new extreme, a value from the middle, the extreme itself, and one of two copies of it.
INSERT INTO bids VALUES (1, 0), (4, 1);
DELETE FROM bids WHERE (item, price) IN ((2, 500), (3, 1000));
DELETE FROM bids WHERE ctid = (SELECT min(ctid) FROM bids WHERE (item, price) = (4, 1));
SELECT reads('TABLE ranges_live', 'bids');
SELECT * FROM settle();
SELECT * FROM ranges WHERE item <= 4 ORDER BY 1;

-- Only the one group is read again.
DELETE FROM bids WHERE item = 5 AND price <= 600;
SELECT reads('TABLE ranges_live', 'bids') BETWEEN 1 AND 400 AS one_group;
SELECT * FROM settle();
SELECT * FROM ranges WHERE item = 5;

-- A value that arrives behind the stored ones must not pass for the next best when they go.
INSERT INTO bids VALUES (6, 900);
DELETE FROM bids WHERE item = 6 AND price <= 300;
SELECT * FROM settle();
SELECT * FROM ranges WHERE item = 6;

-- The leading values are used up over many refreshes.
DO $$
BEGIN
    FOR n IN 1..40 LOOP
        DELETE FROM bids WHERE item = 7 AND (price <= 7 * n OR price > 1000 - 7 * n);
        PERFORM rollup.refresh('ranges', 'incremental');
        ASSERT (SELECT (min, max) = (7 * n + 1, 1000 - 7 * n) FROM ranges WHERE item = 7);
    END LOOP;
END $$;

UPDATE bids SET price = NULL WHERE item = 8;
DELETE FROM bids WHERE item = 9;
SELECT live, stored FROM settle();
SELECT * FROM ranges WHERE item IN (8, 9);

-- Any ordered type.
CREATE TYPE size AS ENUM ('small', 'medium', 'large');
CREATE TABLE things (id int, word varchar(9), x float8, day date, size size, host inet, list int[]);
SELECT define('ends', $$
    SELECT min(word) AS word, max(x) AS x, min(day) AS day, max(size) AS size, max(host) AS host, min(list) AS list,
           max(id) FILTER (WHERE size < 'large') AS id
    FROM things $$);
INSERT INTO things VALUES (1, 'pear', 1, '2024-01-01', 'small', '10.0.0.9', '{2}'),
                          (2, 'fig', 'Infinity', '2023-01-01', 'medium', '10.0.0.10', '{1,5}'),
                          (3, '', 'NaN', '-infinity', 'large', '::1', '{}');
SELECT * FROM settle('ends');
TABLE ends;
DELETE FROM things WHERE id = 3;
SELECT * FROM settle('ends');
TABLE ends;
