-- Text that the server would read in another way than its author meant.
\i test/support/regress.sql
CREATE TABLE teams (id int PRIMARY KEY);
CREATE TABLE goals (team int, minute int);
INSERT INTO teams VALUES (1), (2);
INSERT INTO goals VALUES (1, 10), (1, 80), (2, 45);

-- Each of these is also a valid interval, of a few seconds.
\set VERBOSITY terse
SELECT rollup.create('often', 'TABLE teams', '*/5 * * * *');
SELECT rollup.create('often', 'TABLE teams', '5 * * * *');
\set VERBOSITY default

-- A window's name is no part of the query.
SELECT rollup.create('running', 'SELECT sum(minute) OVER w FROM goals WINDOW w AS (PARTITION BY team)', 'manual');
SELECT rollup.create('running', 'SELECT sum(minute) OVER (PARTITION BY team) FROM goals', 'manual', replace => true);
SELECT version FROM rollup.status;

-- A subquery in the select list has rows behind it, as the same join would.
SELECT define('scores', 'SELECT id, (SELECT count(*) FROM goals WHERE team = id) AS goals FROM teams');
SELECT source, data FROM rollup.drill('scores', '{"id": 1}') ORDER BY source::text, data::text;
