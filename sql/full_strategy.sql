-- A query with no incremental rule is run whole, and only the rows that differ are written.
\i test/support/regress.sql

CREATE TABLE staff (id int PRIMARY KEY, boss int, note text);
INSERT INTO staff VALUES (1, 1), (2, 1), (3, 1), (4, 2);
SELECT define('gaps', $$
    SELECT id - boss AS gap, json_build_object('gap', id - boss) AS doc FROM (SELECT id, boss FROM staff ORDER BY id) s LIMIT 9 $$);
CREATE TABLE places AS SELECT ctid AS place FROM gaps;

-- One of two equal rows goes, and one row comes. The others stay where they are.
UPDATE staff SET boss = 1 WHERE id = 4;
SELECT state FROM rollup.status;
SELECT * FROM settle();
SELECT gap, ctid IN (TABLE places) AS untouched FROM gaps ORDER BY 1;

UPDATE staff SET id = 5, boss = 2 WHERE id = 4;
SELECT method, changes, rows_written FROM rollup.refresh('gaps');

-- Its sources are still watched, so with no change there is no work.
UPDATE staff SET note = 'unread';
SELECT method FROM rollup.refresh('gaps');
SELECT method FROM rollup.refresh('gaps', 'incremental');

-- A stable function may read anything, so there is always work.
CREATE TABLE rates (rate int);
INSERT INTO rates VALUES (10);
CREATE FUNCTION rate() RETURNS int LANGUAGE sql STABLE RETURN (SELECT rate FROM rates);
SELECT define('cost', 'SELECT 4 * rate() AS cost');
UPDATE rates SET rate = 20;
SELECT (TABLE cost) AS stored, (TABLE cost_live) AS live;
SELECT method FROM rollup.refresh('cost');
TABLE cost;
SELECT method, rows_written FROM rollup.refresh('cost');

CREATE MATERIALIZED VIEW frozen AS TABLE staff;
SELECT define('frozen_count', 'SELECT count(*) FROM frozen');
DELETE FROM staff WHERE id = 5;
REFRESH MATERIALIZED VIEW frozen;
SELECT live, method, stored FROM settle('frozen_count');

-- An incremental rollup can be refreshed in full too, which uses up its pending changes.
SELECT define('teams', 'SELECT boss, count(*), avg(id) FROM staff GROUP BY 1');
INSERT INTO staff VALUES (6, 1);
SELECT method, changes, rows_written FROM rollup.refresh('teams', 'full');
INSERT INTO staff VALUES (7, 1);
SELECT * FROM settle('teams');
