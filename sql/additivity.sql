\i test/support/regress.sql

CREATE TABLE usage (customer int, day int, units int);
SELECT define('daily', $$
    SELECT customer, day, sum(units) AS units, count(units) AS calls, avg(units) AS mean, max(units) AS peak,
           count(DISTINCT units) AS sizes
    FROM usage GROUP BY 1, 2 $$);

-- Sums of sums, the greatest of the greatest and a weighted mean are right.
SELECT define('sound', $$
    SELECT customer, sum(units) AS units, sum(calls) AS calls, max(peak), sum(mean * calls) / sum(calls) AS mean
    FROM daily GROUP BY 1 $$);

SELECT define('mean_of_means', 'SELECT customer, avg(mean) FROM daily GROUP BY 1');
SELECT define('sum_of_peaks', 'SELECT customer, sum(peak) FROM daily GROUP BY 1');
SELECT define('sum_of_distinct', 'SELECT customer, sum(sizes) FROM daily GROUP BY 1');

-- Neither a subquery nor a rollup in between hides it.
SELECT define('renamed', 'SELECT sum(top) FROM (SELECT peak AS top FROM daily) d');
SELECT define('passed_on', 'SELECT customer, day, peak FROM daily');
SELECT define('further_down', 'SELECT sum(peak) FROM passed_on');

-- It is only a warning.
INSERT INTO usage VALUES (1, 1, 10), (1, 1, 20), (1, 2, 60);
SELECT method FROM rollup.refresh('mean_of_means', 'incremental');
SELECT round(avg) FROM mean_of_means;
