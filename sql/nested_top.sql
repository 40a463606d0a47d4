-- Top-N and DISTINCT ON store some rows to spare, and read their input only when those run short.
\i test/support/regress.sql

CREATE TABLE scores (id int PRIMARY KEY, player int, points int);
INSERT INTO scores SELECT n, nullif(n % 500, 0), n FROM generate_series(1, 5000) n;
CREATE INDEX ON scores (player);
ANALYZE scores;
SELECT define('podium', 'SELECT id, points FROM scores ORDER BY points DESC, id LIMIT 3 OFFSET 1');
SELECT define('best', 'SELECT DISTINCT ON (player) player, id, points FROM scores ORDER BY player, points DESC, id');
SELECT define('best_two', $$
    SELECT player, s.points FROM (VALUES (1), (2), (3)) p (player),
    LATERAL (SELECT points FROM scores WHERE player = p.player ORDER BY points DESC LIMIT 2) s $$);
SELECT define('leaders', 'SELECT player, sum(points) FROM scores GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 3');
CREATE VIEW reading AS
SELECT name, CASE WHEN n = 0 THEN 'nothing' WHEN n < 100 THEN 'partitions' ELSE 'all' END AS reads
FROM definitions, reads(format('TABLE %s_live', name), 'scores') n ORDER BY 1;

-- A new leader, a change far behind, and a leader that goes while there are spares.
INSERT INTO scores VALUES (5001, 1, 9000);
UPDATE scores SET points = 0 WHERE id = 2;
DELETE FROM scores WHERE id = 5000;
TABLE reading;
SELECT * FROM settle();

-- Two players, one of them NULL, lose all their stored rows.
DELETE FROM scores WHERE (player = 2 OR player IS NULL) AND points > 1100;
TABLE reading;
SELECT * FROM settle();

-- A row that comes after the last stored one must not pass those that were never stored.
DELETE FROM scores WHERE points > 4800;
INSERT INTO scores VALUES (5002, 3, 4);
TABLE reading;
SELECT * FROM settle();

-- Fewer rows than the limit, then none, then enough again.
DELETE FROM scores WHERE id NOT IN (1, 501);
SELECT * FROM settle();
DELETE FROM scores;
SELECT * FROM settle();
INSERT INTO scores SELECT n, n % 4, n % 7 FROM generate_series(1, 200) n;
SELECT * FROM settle();
