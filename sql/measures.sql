-- rollup.measures tells what may be summed again, and how the rest re-rolls.
\i test/support/regress.sql

CREATE TABLE usage (region text, day int, visitor int, units int NOT NULL, ms int, ok boolean);
INSERT INTO usage SELECT 'r' || n % 2, n % 3, n % 4, n, nullif(n % 5, 0), n <> 7 FROM generate_series(1, 30) n;
\set measures 'count(*) AS calls, sum(units) AS units, sum(units) * 2 - count(*) AS net, sum(units) + 1 AS padded, '
\set measures :measures 'sum(units) / 7 AS weeks, avg(units) AS mean, avg(ms) AS unweighted, min(ms) AS "Least", '
\set measures :measures 'bool_and(ok) AS ok, bit_or(ms) AS bits, count(DISTINCT visitor) AS visitors, '
\set measures :measures 'stddev(units) AS spread, percentile_disc(0.5) WITHIN GROUP (ORDER BY ms) AS median'
SELECT define('daily', 'SELECT region, day, ' || :'measures' || ' FROM usage GROUP BY 1, 2');
SELECT column_name, role, additive, maintenance, reroll FROM rollup.measures WHERE name = 'daily'::regclass;

-- Each re-roll gives what the coarser query gives.
SELECT define('regional', 'SELECT region, ' || :'measures' || ' FROM usage GROUP BY 1');
SELECT column_name, difference(format('(SELECT region, %I FROM regional)', column_name),
                               format('SELECT region, %s FROM daily GROUP BY 1', reroll))
FROM rollup.measures WHERE name = 'daily'::regclass AND reroll IS NOT NULL;

-- Subtotals hold each row more than once, so summing them is wrong.
SELECT define('subtotals', 'SELECT region, sum(units) FROM usage GROUP BY ROLLUP (region)');
SELECT column_name, role, additive, reroll FROM rollup.measures WHERE name = 'subtotals'::regclass;

-- The column's present name is used.
ALTER TABLE regional RENAME calls TO "all calls";
SELECT column_name, reroll FROM rollup.measures WHERE name = 'regional'::regclass AND column_name LIKE '%calls';
