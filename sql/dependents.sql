\i test/support/regress.sql
-- rollup.dependents foretells a cascade, so that a tool which swaps tables need lose no sealed row.

CREATE TABLE usage (customer int, day date, units int);
CREATE TABLE prices (customer int, price int);
INSERT INTO usage VALUES (1, '2025-03-01', 10), (2, '2025-03-02', 5);
CREATE VIEW recent AS SELECT * FROM usage WHERE day > '2025-01-01';
CREATE MATERIALIZED VIEW frozen AS TABLE recent;
CREATE FUNCTION price_of(who int) RETURNS int STABLE RETURN (SELECT price FROM prices WHERE customer = who);
CREATE TABLE archive (original usage, note text);
CREATE TABLE orders (customer int);
CREATE RULE billed AS ON INSERT TO orders DO ALSO INSERT INTO usage VALUES (new.customer);
SELECT define('daily', 'SELECT day, sum(units) AS units FROM recent GROUP BY 1'),
       define('total', 'SELECT sum(units) FROM daily'),
       define('exact', 'SELECT sum(units) FROM daily_live'),
       define('stale', 'SELECT count(*) FROM frozen'),
       define('priced', 'SELECT customer, price_of(customer) FROM orders'),
       define('originals', 'SELECT count(original) FROM archive'),
       define('notes', 'SELECT count(note) FROM archive') \gset
CREATE VIEW shown AS TABLE total_live;
SELECT rollup.seal('daily', $$ day = '2025-03-01' $$);

SELECT * FROM rollup.dependents('usage') ORDER BY name::text;

-- For each relation, the list is what the cascade then takes.
CREATE VIEW judge.relations AS
SELECT oid, relname::text, CASE relkind WHEN 'r' THEN 'TABLE' WHEN 'v' THEN 'VIEW' ELSE 'MATERIALIZED VIEW' END AS kind
FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'v', 'm');
CREATE FUNCTION judge.foretells(kind text, relation regclass) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    survivors oid[] := ARRAY(SELECT oid FROM relations WHERE relname !~ '_live$'
                             EXCEPT SELECT name FROM rollup.dependents(relation) ORDER BY 1);
    agrees boolean;
BEGIN
    EXECUTE format('DROP %s %s CASCADE', kind, relation);
    agrees := survivors = ARRAY(SELECT oid FROM relations WHERE relname !~ '_(live|sealed)$' ORDER BY 1);
    RAISE 'undo';
EXCEPTION WHEN raise_exception THEN
    RETURN agrees;
END $$;
SET client_min_messages = error;
SELECT count(*), string_agg(relname, ', ') FILTER (WHERE NOT foretells(kind, oid)) AS mistaken FROM relations;

-- The table that a cascade leaves says what it holds.
BEGIN;
DROP VIEW recent CASCADE;
SELECT obj_description('daily_sealed'::regclass);
ROLLBACK;
RESET client_min_messages;

SELECT count(*) FROM rollup.dependents(NULL);
SELECT count(*) FROM rollup.dependents(0);

-- Seals are known to those who could drop them.
CREATE ROLE regress_builder;
ALTER VIEW recent OWNER TO regress_builder;
GRANT SELECT ON usage TO regress_builder;
SET ROLE regress_builder;
SELECT relation, has_seals FROM unnest('{usage, recent}'::regclass[]) relation, rollup.dependents(relation)
WHERE name = 'daily'::regclass;
RESET ROLE;
ALTER VIEW recent OWNER TO CURRENT_USER;
DROP OWNED BY regress_builder;
DROP ROLE regress_builder;

-- dbt drops what it has renamed so. A retention counts as a seal.
ALTER TABLE daily RENAME TO daily__dbt_backup;
SELECT rollup.unseal('daily', 'true');
BEGIN;
SELECT rollup.retain('daily', 'day', seal_after => '1 year');
SELECT has_seals FROM rollup.dependents('daily') WHERE name = 'daily'::regclass;
\set VERBOSITY terse
ALTER TABLE daily RENAME TO daily__dbt_backup;
ROLLBACK;
ALTER TABLE daily RENAME TO daily__dbt_backup;
SELECT bool_or(has_seals) FROM rollup.dependents('usage');

-- drop_unless_sealed leaves a rollup that has a seal or a retention.
\set VERBOSITY default
CREATE TABLE meters (day date, units int);
INSERT INTO meters VALUES ('2025-01-01', 1);
SELECT rollup.create('"Billed"', 'SELECT day, sum(units) FROM meters GROUP BY 1', 'manual');
SELECT rollup.seal('"Billed"', $$day < '2025-02-01'$$);
SELECT rollup.drop_unless_sealed('"Billed"');
SELECT rollup.unseal('"Billed"', 'true');
BEGIN;
SELECT rollup.retain('"Billed"', 'day', seal_after => '100 years');
SELECT rollup.drop_unless_sealed('"Billed"');
ROLLBACK;
SELECT rollup.drop_unless_sealed('"Billed"'), rollup.drop_unless_sealed(NULL);
SELECT to_regclass('"Billed"');
