-- Verify finds damage, and a full refresh mends it.
\i test/support/regress.sql

CREATE TABLE usage (customer text, units int);
INSERT INTO usage VALUES ('ann', 1), ('bob', 2), ('bob', 2), (NULL, 3);

-- A function that lies about being immutable is the one way to do damage without touching the rollup's parts.
CREATE TABLE weights (units int, weight int);
INSERT INTO weights VALUES (1, 10), (2, 20), (3, 30);
CREATE FUNCTION weight(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN (SELECT weight FROM public.weights WHERE units = n);
END $$;
SELECT define('totals', 'SELECT customer, sum(weight(units)) FROM usage GROUP BY 1'),
       define('heavy', 'SELECT customer, to_json(units) AS units FROM usage WHERE weight(units) >= 20');

-- Pending changes are no damage.
INSERT INTO usage VALUES ('cy', 1);
SELECT * FROM rollup.verify('totals');
SELECT * FROM settle();

UPDATE weights SET weight = 5 WHERE units = 2;
BEGIN READ ONLY;
SELECT * FROM rollup.verify('totals') ORDER BY 1;
SELECT * FROM rollup.verify('heavy');
COMMIT;

SELECT method, rows_written FROM rollup.refresh('totals', 'full');
SELECT method, rows_written FROM rollup.refresh('heavy', 'full');
SELECT count(*) AS problems FROM rollup.status, rollup.verify(name);

-- The hidden state was mended too.
DELETE FROM usage WHERE customer = 'bob';
SELECT * FROM settle();

-- The query's own float sum rounds, and the rollup's does not. That is no damage either.
CREATE TABLE samples AS SELECT 0.1::float8 AS x FROM generate_series(1, 10);
SELECT define('tenths', 'SELECT sum(x) FROM samples');
SELECT (TABLE tenths) AS stored, (SELECT sum(x) FROM samples) AS query, count(*) AS problems
FROM rollup.verify('tenths');

-- A volatile column is not compared, however many CTEs or branches lie between it and the output.
CREATE TABLE drawn (id int PRIMARY KEY);
INSERT INTO drawn VALUES (1), (2);
SELECT rollup.create('through_ctes', 'WITH a AS (SELECT id, random() AS r FROM drawn), b AS (TABLE a), c AS (TABLE b) TABLE c',
                     refresh => 'manual'),
       rollup.create('second_branch', 'SELECT id, 0::float8 AS r FROM drawn UNION ALL SELECT id, random() FROM drawn',
                     refresh => 'manual');
SELECT * FROM rollup.verify('through_ctes') UNION ALL SELECT * FROM rollup.verify('second_branch');

-- Aggregates that order or tell apart their rows by a column of a set operation.
CREATE TABLE sides (k int, a int, b int);
INSERT INTO sides VALUES (1, 1, 2), (1, 3, 4);
SELECT define('of_both', $$
    SELECT k, rollup.first(v, v), (array_agg(v ORDER BY v DESC))[1], count(DISTINCT v), mode() WITHIN GROUP (ORDER BY v)
    FROM (SELECT k, a AS v FROM sides UNION ALL SELECT k, b FROM sides) both_sides GROUP BY k $$);
INSERT INTO sides VALUES (1, 0, 9);
SELECT * FROM settle('of_both');
