-- rollup.wait is true just when the table holds all that was committed. No worker touches these rollups.
\i test/support/regress.sql

CREATE TABLE usage (customer int, units int, note text);
INSERT INTO usage VALUES (1, 10), (2, 20);
CREATE FUNCTION billed(units int) RETURNS int IMMUTABLE LANGUAGE sql RETURN units;
SELECT define('totals', 'SELECT customer, sum(billed(units)) AS units FROM usage GROUP BY 1'),
       define('total', 'SELECT sum(units) FROM totals'), define('notes', 'SELECT count(note) FROM usage');
CREATE VIEW caught_up AS SELECT rollup.wait('totals', '0') AS totals, rollup.wait('total', '0') AS total;
TABLE caught_up;

-- Each level must have its turn.
INSERT INTO usage VALUES (1, 1);
TABLE caught_up;
SELECT method FROM rollup.refresh('total', upstream => false);
TABLE caught_up;
SELECT method FROM rollup.refresh('totals');
TABLE caught_up;
SELECT method FROM rollup.refresh('total');
TABLE caught_up;

-- Neither another rollup's columns count, nor what is not committed.
UPDATE usage SET note = 'seen';
TABLE caught_up;
BEGIN;
INSERT INTO usage VALUES (3, 3);
TABLE caught_up;
COMMIT;
BEGIN;
SELECT method FROM rollup.refresh('totals');
TABLE caught_up;
COMMIT;

-- A rebuild that is pending does.
TRUNCATE usage;
TABLE caught_up;
SELECT method FROM rollup.refresh('total');
TABLE caught_up;
CREATE OR REPLACE FUNCTION billed(units int) RETURNS int IMMUTABLE LANGUAGE sql RETURN units * 2;
TABLE caught_up;
SELECT method FROM rollup.refresh('total');
TABLE caught_up;
SELECT FROM rollup.create('empty', 'SELECT count(*) FROM usage', 'manual', populate => false);
SELECT rollup.wait('empty', '10 ms');

-- It keeps no lock.
BEGIN;
TABLE caught_up;
SELECT relation::regclass FROM pg_locks WHERE pid = pg_backend_pid() AND relation >= 16384;
COMMIT;

SELECT rollup.wait('totals', '100000 years');
SELECT rollup.wait('totals', '-1 s');
SELECT rollup.wait('totals', NULL);
SELECT rollup.wait('usage');
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT rollup.wait('totals');
ROLLBACK;

CREATE ROLE regress_reader;
GRANT SELECT (sum) ON total TO regress_reader;
SET ROLE regress_reader;
BEGIN READ ONLY;
SELECT rollup.wait('total');
SELECT rollup.wait('totals');
ROLLBACK;
RESET ROLE;
DROP OWNED BY regress_reader;
DROP ROLE regress_reader;
