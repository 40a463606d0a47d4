-- Test suites truncate every table, rollups included.
\i test/support/regress.sql

CREATE TABLE customers (id int PRIMARY KEY, region text);
CREATE TABLE usage (customer int REFERENCES customers, units int) PARTITION BY LIST (customer);
CREATE TABLE usage_1 PARTITION OF usage FOR VALUES IN (1);
CREATE TABLE usage_rest PARTITION OF usage DEFAULT;
SELECT define('regions', 'SELECT region, avg(units) FROM usage JOIN customers ON id = customer GROUP BY 1'),
       define('counted', 'SELECT count(*) FROM regions');
SELECT rollup.alter(name, 'on_commit') FROM rollup.status;

CREATE PROCEDURE load() LANGUAGE sql AS $$
    INSERT INTO customers VALUES (1, 'north'), (2, 'south');
    INSERT INTO usage VALUES (1, (random() * 1e6)::int), (2, 20) $$;
CREATE FUNCTION on_all(command text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE (SELECT string_agg(format(command, format('%I.%I', schemaname, tablename)), '; ') FROM pg_tables
             WHERE schemaname IN ('public', 'rollup', 'rollup_data'));
END $$;
-- With no refresh but that of the commit.
CREATE VIEW outcome AS
SELECT (SELECT count(*) FROM rollup.seals) AS seals, string_agg(coalesce(difference(name, query), 'right'), ', ') AS stored
FROM definitions;
\set seal 'DO $$ BEGIN PERFORM rollup.seal(''regions'', ''region = ''''north''''''); END $$'
\set again 'CALL load(); TABLE outcome; ' :seal
:again;

TRUNCATE regions;
TRUNCATE usage, regions;
TRUNCATE customers, usage, counted;
CREATE ROLE regress_tester;
GRANT ALL ON ALL TABLES IN SCHEMA public TO regress_tester;
SET ROLE regress_tester;
TRUNCATE customers, usage, regions;
RESET ROLE;
DROP OWNED BY regress_tester;
DROP ROLE regress_tester;
TABLE outcome;

TRUNCATE counted, regions, usage, customers RESTART IDENTITY;
TABLE counted;
:again;

SET client_min_messages = warning;
TRUNCATE regions, customers CASCADE;
:again;

-- An empty source may be left out.
TRUNCATE usage_1, usage_rest;
DELETE FROM customers;
TRUNCATE regions;
TRUNCATE usage_1, regions;
:again;

SELECT string_agg(format('%I.%I', schemaname, tablename), ', ') AS everything FROM pg_tables
WHERE schemaname IN ('public', 'rollup', 'rollup_data') \gset
TRUNCATE :everything;
:again;

SELECT on_all('ALTER TABLE %s DISABLE TRIGGER ALL');
TRUNCATE :everything;
SELECT on_all('ALTER TABLE %s ENABLE TRIGGER ALL');
TABLE outcome;
:again;

SELECT on_all('ALTER TABLE %s DISABLE TRIGGER USER');
TRUNCATE customers CASCADE;
TRUNCATE regions;
DELETE FROM counted;
SELECT on_all('ALTER TABLE %s ENABLE TRIGGER USER');
:again;

ALTER TABLE regions DISABLE TRIGGER ALL;
TRUNCATE regions;
TRUNCATE usage, customers;
ALTER TABLE regions ENABLE TRIGGER ALL;
:again;

-- The guard that was enabled again fires for a replica too.
SET session_replication_role = replica;
TRUNCATE regions;
TRUNCATE :everything;
RESET session_replication_role;
:again;

-- Seals stay if the rollup is not listed, or the command is rolled back.
BEGIN;
TRUNCATE :everything;
ROLLBACK;
TRUNCATE customers, usage;
SELECT region FROM regions;

-- Looking whether a table is empty runs none of its owner's code.
CREATE FUNCTION planned() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN RAISE 'called as %', current_user; END $$;
BEGIN;
CREATE STATISTICS folded ON (id + planned()) FROM customers;
TRUNCATE usage, regions;
ROLLBACK;

RESET client_min_messages;
TRUNCATE rollup.log;
