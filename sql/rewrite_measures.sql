-- An aggregate is rolled up only where every digit and the type come out as without the rollup.
\i test/support/regress.sql
\i test/support/rewrite.sql

CREATE DOMAIN code AS varchar(3) COLLATE "C" NOT NULL;
CREATE TABLE t (a int, b code, small int2, big int8, n numeric, price numeric(8, 2), f float8, d interval, m money,
                flag boolean, word text);
INSERT INTO t
SELECT i % 4, 'b' || i % 3, i % 9, i * 10000000000000, round(i / 7.0, i % 4), i / 3.0, i / 10.0,
       i * interval '1 day 7 hours', i::money, i % 5 > 0, chr(65 + i % 40)
FROM generate_series(1, 120) i;
SELECT define('r', $$
    SELECT a, b, count(*), sum(small) AS s1, sum(big) AS s2, sum(n) AS s3, sum(f) AS s4, sum(d) AS s5, sum(m) AS s6,
           variance(n) AS v1, stddev(small) AS v2, min(price) AS e1, max(word) AS e2, max(f) AS e3, max(n) AS e4,
           bool_and(flag), bit_or(small), sum(small) FILTER (WHERE flag) AS s7, count(DISTINCT small) AS sizes,
           percentile_disc(0.5) WITHIN GROUP (ORDER BY small), string_agg(word, '')
    FROM t GROUP BY 1, 2 $$);
INSERT INTO t (a, b, n) VALUES (7, 'x', 'NaN'), (8, 'y', NULL), (1, 'b1', 0.000001);
DELETE FROM t WHERE scale(n) = 3 OR price < 2;

SELECT * FROM answer(
    'SELECT b, sum(small) s1, sum(big) s2, sum(n) s3, sum(d) s5, sum(m) s6 FROM t GROUP BY 1',
    'SELECT a, avg(small) s1, avg(big) s2, avg(n) s3, avg(d) s5 FROM t GROUP BY 1',
    'SELECT a, var_pop(n), var_samp(n), stddev(n), stddev_pop(small) FROM t GROUP BY 1',
    'SELECT b, min(price), max(word) e2, max(DISTINCT f) e3, bool_or(flag), bit_xor(small) FROM t GROUP BY 1',
    'SELECT sum(n), avg(d), variance(n), min(price), every(flag), bit_and(small) FROM t WHERE a < 0',
    'SELECT avg(small) FILTER (WHERE flag), sum(n) FILTER (WHERE a = 1), max(word) FILTER (WHERE b > ''b0'') FROM t');

-- A variance holds a sum and a count.
SELECT define('spread', 'SELECT flag, b, variance(a), stddev(n) FROM t GROUP BY 1, 2');
DELETE FROM t WHERE small = 1;
SELECT * FROM answer('SELECT b, sum(a), avg(a), count(a), sum(n) s, avg(n) m, count(n) c FROM t GROUP BY 1');
SELECT rollup.drop('spread');

-- These are read as stored at the rollup's own grain, and from the counted values at any other.
SELECT * FROM answer(
    'SELECT b, a, count(DISTINCT small), percentile_disc(0.5) WITHIN GROUP (ORDER BY small) FROM t GROUP BY 1, 2',
    'SELECT a, count(DISTINCT small) FROM t GROUP BY 1',
    'SELECT a, b, count(DISTINCT small) FROM t GROUP BY ROLLUP (1, 2)',
    'SELECT a, percentile_disc(0.5) WITHIN GROUP (ORDER BY small) FROM t GROUP BY 1');

-- The result depends on the order of the rows, or on a collation that the rollup did not use.
SELECT * FROM answer(
    'SELECT a, sum(f) FROM t GROUP BY 1',
    'SELECT a, b, string_agg(word, '''') FROM t GROUP BY 1, 2',
    'SELECT max(n) FROM t',
    'SELECT max(word COLLATE "POSIX") FROM t');

-- A key with several spellings can be compared and left out, but not shown.
CREATE TABLE rates (rate numeric, fixed numeric(4, 2), country char(2));
INSERT INTO rates VALUES (1.0, 1.0, 'a'), (1.00, 1.00, 'a '), (2, 2, 'b');
SELECT define('by_rate', 'SELECT rate, fixed, country, count(*) FROM rates GROUP BY 1, 2, 3');
DELETE FROM rates WHERE rate::text = '1.0';
SELECT * FROM answer(
    'SELECT fixed, country, count(*) FROM rates WHERE rate < 2 OR rate IN (3, 4) GROUP BY 1, 2',
    'SELECT rate, count(*) FROM rates GROUP BY 1',
    'SELECT count(*) FROM rates WHERE scale(rate) = 2');
