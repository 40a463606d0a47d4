\i test/support/regress.sql

CREATE ROLE regress_billing;
CREATE ROLE regress_analyst;
CREATE ROLE regress_writer;
GRANT CREATE ON SCHEMA public TO regress_billing, regress_analyst;
CREATE TABLE usage (customer int, units int);
INSERT INTO usage VALUES (1, 10), (2, 20);
GRANT SELECT, TRIGGER ON usage TO regress_billing;
GRANT INSERT ON usage TO regress_writer;

SET ROLE regress_billing;
SELECT rollup.create('totals', 'SELECT customer, sum(units) AS units FROM usage GROUP BY 1', 'manual');
GRANT SELECT, TRIGGER ON totals TO regress_analyst;
SET ROLE regress_analyst;
SELECT rollup.create('overall', 'SELECT sum(units) FROM totals', 'on_commit');

-- The analyst may not read the base table, and still sees what is pending there.
SET ROLE regress_writer;
INSERT INTO usage VALUES (3, 30);
SET ROLE regress_analyst;
SELECT (TABLE overall) AS stored, (TABLE overall_live) AS live;

-- Neither the writer nor the upstream owner needs a right on what lies downstream.
SET ROLE regress_billing;
SELECT rollup.alter('totals', refresh => 'on_commit');
SET ROLE regress_writer;
INSERT INTO usage VALUES (4, 40);
SET ROLE regress_analyst;
TABLE overall;

-- The way back ends where the caller's rights do, and only the owner changes a rollup.
SELECT count(*) FROM rollup.drill('overall', '{}');
\set VERBOSITY terse
SELECT count(*) FROM rollup.drill('totals', '{}');
SELECT count(*) FROM rollup.late('totals');
SELECT rollup.seal('totals', 'true');
SELECT rollup.unseal('totals', 'true');
SELECT rollup.create('totals', 'SELECT 1 AS units', replace => true);

RESET ROLE;
SET client_min_messages = warning;
DROP OWNED BY regress_billing, regress_analyst, regress_writer CASCADE;
DROP ROLE regress_billing, regress_analyst, regress_writer;
