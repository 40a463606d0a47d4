-- A cascade names the rollups that it drops, and takes no sealed row.
\i test/support/regress.sql

CREATE ROLE regress_owner;
CREATE ROLE regress_clerk;
CREATE TYPE plan AS ENUM ('free', 'paid');
CREATE DOMAIN cents AS numeric(8, 2);
CREATE FUNCTION price(int) RETURNS numeric IMMUTABLE RETURN $1 * 0.5;
CREATE TABLE usage (plan plan, month int, units int, note text);
INSERT INTO usage VALUES ('free', 1, 10, 'a'), ('paid', 1, 20, (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 500) n)),
                         ('paid', 2, 30, 'c');
GRANT SELECT, TRIGGER ON usage TO regress_owner;
SELECT define('bills', 'SELECT plan, month, sum(price(units))::cents AS due, max(note) AS note FROM usage GROUP BY 1, 2'),
       define('months', 'SELECT month, count(*), sum(length(note)) FROM bills GROUP BY 1'),
       define('unsealed', 'SELECT count(*) FROM months');
SELECT rollup.seal('bills', $$ month = 1 AND plan IN ('free', 'paid') $$), rollup.seal('months', 'month = 2');
ALTER TABLE bills OWNER TO regress_owner;
GRANT SELECT, DELETE ON bills TO regress_clerk;
DELETE FROM usage WHERE month = 1;
\set kept 'SELECT plan, pg_typeof(plan), month, due, pg_typeof(due), length(note) FROM bills_sealed ORDER BY 1'
-- The server's notices list hidden objects.
SET client_min_messages = warning;
\set VERBOSITY terse

BEGIN;
DROP TABLE usage CASCADE;
:kept;
TABLE months_sealed;
SELECT relname, relowner::regrole::text = 'regress_owner' AS owners, has_table_privilege('regress_clerk', oid, 'SELECT') AS reads,
       has_table_privilege('regress_clerk', oid, 'DELETE') AS deletes
FROM pg_class WHERE relnamespace IN ('public'::regnamespace, 'rollup_data'::regnamespace) ORDER BY 1;
ROLLBACK;

BEGIN;
ALTER TABLE usage DROP units CASCADE;
:kept;
ROLLBACK;

BEGIN;
DROP FUNCTION price CASCADE;
:kept;
ROLLBACK;

-- A column outlives its type.
BEGIN;
DROP TYPE plan, cents CASCADE;
:kept;
ROLLBACK;

-- The next free name is taken, and row security hides what it hid.
BEGIN;
CREATE TABLE bills_sealed ();
CREATE TYPE bills_sealed1 AS ENUM ();
ALTER TABLE bills ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
DROP TABLE usage CASCADE;
SELECT count(*) FROM bills_sealed2;
SET ROLE regress_clerk;
SELECT count(*) FROM bills_sealed2;
ROLLBACK;

-- A rollup that is named goes whole. One that reads it does not.
\set left 'SELECT relname FROM pg_class WHERE relname ~ ''_sealed'''
BEGIN;
SAVEPOINT whole;
SELECT rollup.drop('bills', cascade => true);
:left;
ROLLBACK TO whole;
DROP MATERIALIZED VIEW bills CASCADE;
:left;
ROLLBACK TO whole;
DROP TABLE usage, months CASCADE;
:left;
ROLLBACK TO whole;
DROP OWNED BY regress_owner CASCADE;
:left;
ROLLBACK TO whole;
DROP SCHEMA public CASCADE;
:left;
ROLLBACK;

-- A rollup that was only changed in the same transaction is not touched.
BEGIN;
SELECT rollup.alter('bills', paused => true);
CREATE TABLE other ();
DROP TABLE other CASCADE;
:left;
ROLLBACK;

-- If the seals cannot tell, every row is kept.
ALTER TYPE plan RENAME VALUE 'free' TO 'trial';
\set VERBOSITY default
DROP TABLE usage CASCADE;
SELECT count(*) FILTER (WHERE month = 1) AS sealed FROM bills_sealed;

DROP OWNED BY regress_owner, regress_clerk;
DROP ROLE regress_owner, regress_clerk;
