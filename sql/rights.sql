-- Only the owner manages a rollup, and writers need no right on it.
\i test/support/regress.sql

CREATE ROLE regress_owner;
CREATE ROLE regress_writer;
GRANT CREATE ON SCHEMA public TO regress_owner;
CREATE TABLE usage (customer int, units int);
GRANT INSERT ON usage TO regress_writer;
\set create 'SELECT rollup.create(''totals'', ''SELECT customer, sum(units) FROM usage GROUP BY 1'', ''manual'')'

SET ROLE regress_owner;
:create;
RESET ROLE;
GRANT SELECT ON usage TO regress_owner;
SET ROLE regress_owner;
:create;
RESET ROLE;
GRANT TRIGGER ON usage TO regress_owner;
SET ROLE regress_owner;
:create;

SET ROLE regress_writer;
INSERT INTO usage VALUES (1, 10);
TABLE totals;
TABLE totals_live;
SELECT count(*) FROM rollup.status;
SELECT rollup.refresh('totals');
SELECT rollup.alter('totals', paused => true);
SELECT rollup.drop('totals');

SET ROLE regress_owner;
GRANT SELECT ON totals, totals_live TO regress_writer;
SET ROLE regress_writer;
TABLE totals_live;
SELECT name, state FROM rollup.status;
SELECT * FROM rollup.verify('totals');

RESET ROLE;
REVOKE SELECT ON usage FROM regress_owner;
SELECT method FROM rollup.refresh('totals');
GRANT SELECT ON usage TO regress_owner;
SELECT method FROM rollup.refresh('totals', 'incremental');

SET client_min_messages = warning;
DROP OWNED BY regress_owner, regress_writer CASCADE;
DROP ROLE regress_owner, regress_writer;
SELECT count(*) AS triggers FROM pg_trigger WHERE tgrelid = 'usage'::regclass;
