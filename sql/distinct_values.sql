-- A value counts under DISTINCT from its first copy until its last has gone.
\i test/support/regress.sql

CREATE TABLE visits (id int, site text, visitor int, seconds int);
INSERT INTO visits VALUES (1, 'a', 1, 10), (2, 'a', 1, 10), (3, 'a', 2, 20), (4, NULL, NULL, NULL);
SELECT define('audience', $$
    SELECT site, count(*) AS visits, count(DISTINCT visitor) AS visitors, sum(DISTINCT seconds),
           avg(DISTINCT seconds)::numeric(4, 1), count(DISTINCT visitor) FILTER (WHERE seconds > 10) AS engaged,
           count(DISTINCT (visitor, seconds)) AS pairs
    FROM visits GROUP BY 1 $$);
SELECT define('everyone', 'SELECT count(DISTINCT visitor), max(DISTINCT seconds) FROM visits'),
       define('pairs', 'SELECT DISTINCT site, visitor FROM visits');
TABLE audience ORDER BY 1;

-- One of two copies goes.
DELETE FROM visits WHERE id = 1;
SELECT reads('SELECT * FROM audience_live, everyone_live, pairs_live', 'visits');
SELECT * FROM settle();

-- The last copy goes as another value gains one, and a row moves to another group.
UPDATE visits SET visitor = 2, seconds = 30 WHERE id = 2;
UPDATE visits SET site = NULL WHERE id = 3;
SELECT * FROM settle();
TABLE audience ORDER BY 1;
TABLE pairs ORDER BY 1, 2;

-- A value goes and comes back between two refreshes.
WITH gone AS (DELETE FROM visits RETURNING *) INSERT INTO visits SELECT * FROM gone;
SELECT * FROM settle();

DELETE FROM visits;
SELECT * FROM settle();
TABLE everyone;
