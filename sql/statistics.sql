-- Variances and regressions follow changes, and stay accurate far from zero.
\i test/support/regress.sql

CREATE TABLE points (id int, n int, d numeric, x float8, y float8);
SELECT define('exact', $$
    SELECT var_pop(n), var_samp(n), stddev_pop(n), stddev(n), variance(d), stddev_samp(d) FROM points $$);
-- The query's own float results depend on the order of the rows in their last digits.
SELECT define('floats', $$
    SELECT var_pop(x)::real, var_samp(x)::real, stddev_pop(x)::real, stddev(x)::real, covar_pop(y, x)::real,
           covar_samp(y, x)::real, corr(y, x)::real
    FROM points $$);
SELECT define('fit', $$
    SELECT regr_count(y, x) AS n, regr_avgx(y, x)::real AS avgx, regr_avgy(y, x)::real AS avgy,
           regr_sxx(y, x)::real AS sxx, regr_syy(y, x)::real AS syy, regr_sxy(y, x)::real AS sxy,
           regr_slope(y, x)::real AS slope, regr_intercept(y, x)::real AS intercept, regr_r2(y, x)::real AS r2
    FROM points $$);

-- One row has a variance as a population and none as a sample.
INSERT INTO points VALUES (1, 1, 1.5, 1, 3);
SELECT * FROM settle();
SELECT * FROM floats, fit;

-- The line y = 2x + 1. A row with half a pair counts for no regression.
INSERT INTO points VALUES (2, 2, 2.25, 2, 5), (3, 6, NULL, 3, 7), (4, NULL, 3, NULL, 100);
SELECT * FROM settle();
TABLE exact;
SELECT * FROM floats, fit;

-- A falling line, a level one and an upright one.
UPDATE points SET y = -x * x;
SELECT * FROM settle('floats', 'fit');
UPDATE points SET y = 4;
SELECT * FROM settle('floats', 'fit');
SELECT corr, slope, r2 FROM floats, fit;
UPDATE points SET x = 4, y = id;
SELECT * FROM settle('floats', 'fit');
SELECT corr, slope, r2 FROM floats, fit;

INSERT INTO points VALUES (5, 2147483647, 'NaN', 'Infinity', 1);
SELECT * FROM settle();
SELECT variance, floats.var_pop, slope FROM exact, floats, fit;
DELETE FROM points WHERE id = 5;
SELECT * FROM settle();

-- Squares of these have no room for the differences in a float.
DELETE FROM points;
INSERT INTO points SELECT n, 2000000000 + n, 1e30 + n, 1e15 + n, 1e15 - 3 * n FROM generate_series(1, 3) n;
SELECT * FROM settle();
SELECT exact.var_samp, variance, floats.var_samp, covar_samp, corr, slope FROM exact, floats, fit;

DELETE FROM points;
SELECT * FROM settle();
