\i test/support/regress.sql

CREATE TABLE usage (customer int, day int, units int);
CREATE TABLE customers (customer int PRIMARY KEY, region text);
INSERT INTO usage VALUES (1, 1, 10), (1, 2, 20), (2, 1, 5);
INSERT INTO customers VALUES (1, 'north'), (2, 'south');

CREATE FUNCTION migrate(name text, query text, OUT version int, OUT columns text) LANGUAGE plpgsql AS $$
DECLARE
    replaced regclass := rollup.create(name, query, 'manual', replace => true);
BEGIN
    SELECT s.version INTO version FROM rollup.status s WHERE s.name = replaced;
    SELECT string_agg(attname, ', ' ORDER BY attnum) INTO columns
    FROM pg_attribute WHERE attrelid = replaced AND attnum > 0 AND NOT attisdropped;
    DELETE FROM definitions d WHERE d.name = migrate.name;
    INSERT INTO definitions VALUES (name, format('SELECT %s FROM (%s) q', columns, query));
END $$;

-- Another spelling is the same query: the version stays, and so does what is pending.
SELECT * FROM migrate('spelled', $$
    WITH known AS (SELECT customer, units FROM usage WHERE EXISTS (SELECT FROM customers WHERE region > ''))
    SELECT region, sum(units)::int AS units FROM known JOIN customers ON known.customer = customers.customer
    GROUP BY 1 $$);
INSERT INTO usage VALUES (2, 2, 1);
SELECT rollup.create('spelled', $$
    with K as (select u.customer, u.units as n from public.usage u where exists (select from customers x where x.region > ''))
    select c.region, cast(sum(n) as integer) units from k inner join customers c on (k.customer = c.customer)
    group by c.region; -- again $$, '1 hour', replace => true);
SELECT version, refresh, pending_changes FROM rollup.status;
SELECT rollup.drop('spelled');

SELECT * FROM migrate('totals', 'SELECT customer, sum(units) AS units, count(*) AS calls FROM usage GROUP BY 1');
SELECT 'totals'::regclass::oid AS first_oid \gset
CREATE ROLE regress_reader;
GRANT SELECT ON totals, totals_live TO regress_reader;
CREATE INDEX by_units ON totals (units);
CREATE VIEW report AS SELECT customer, units FROM totals;
CREATE VIEW live_report AS SELECT customer, calls FROM totals_live;
PREPARE prepared AS SELECT sum(units) FROM totals_live;
EXECUTE prepared;
SELECT define('overall', 'SELECT sum(units) FROM totals');

-- Columns match by name, and new ones go last. What users built stays, and sees the new rows.
INSERT INTO usage VALUES (3, 1, 30);
SELECT * FROM migrate('totals', $$
    SELECT max(units) AS peak, count(*) AS calls, customer, sum(units) AS units FROM usage WHERE units > 5
    GROUP BY customer $$);
SELECT 'totals'::regclass::oid = :first_oid AS same_table, to_regclass('by_units') AS index;
SELECT * FROM report JOIN live_report USING (customer) ORDER BY 1;
EXECUTE prepared;
SET ROLE regress_reader;
SELECT (SELECT count(*) FROM totals) AS stored, (SELECT count(*) FROM totals_live) AS live;
RESET ROLE;
SELECT * FROM settle();
UPDATE usage SET units = units + 1;
SELECT * FROM settle('totals');

-- Each object that needs a column is named in its turn.
\set VERBOSITY terse
\set no_units 'SELECT customer, count(*) AS calls FROM usage GROUP BY 1'
SELECT * FROM migrate('totals', 'SELECT customer, sum(units) AS units FROM usage GROUP BY 1');
DROP INDEX by_units;
DROP VIEW report;
SELECT * FROM migrate('totals', :'no_units');
SELECT rollup.drop('overall');
CREATE INDEX by_units ON totals (units);
SELECT * FROM migrate('totals', :'no_units');
DROP INDEX by_units;
CREATE POLICY small ON totals USING (units < 100);
SELECT * FROM migrate('totals', 'SELECT customer, sum(units)::numeric AS units, count(*) AS calls FROM usage GROUP BY 1');
DROP POLICY small ON totals;

-- A column goes from before the one that a view on the live view reads.
SELECT * FROM migrate('totals', :'no_units');
INSERT INTO usage VALUES (3, 2, 1);
TABLE live_report ORDER BY 1;
SELECT * FROM settle();

-- It rolls back, with the changes that were pending before it and without those after.
INSERT INTO usage VALUES (4, 1, 1);
BEGIN;
SELECT * FROM migrate('totals', 'SELECT day, customer, count(*) AS calls FROM usage GROUP BY 1, 2');
INSERT INTO usage VALUES (5, 1, 1);
SELECT * FROM settle();
ROLLBACK;
SELECT * FROM migrate('totals', 'SELECT customer, count(1 / (units - 1)) AS calls FROM usage GROUP BY 1');
SELECT version FROM rollup.status;
SELECT * FROM settle();

-- Another source and other types. The old source is let go.
DROP VIEW live_report;
SELECT * FROM migrate('totals', 'SELECT region AS customer, count(*)::int AS calls FROM customers GROUP BY 1');
DROP TABLE usage;
INSERT INTO customers VALUES (3, 'south');
SELECT * FROM settle();

SELECT * FROM migrate('customers', 'SELECT 1');
SELECT * FROM migrate('totals_live', 'SELECT 1');
DROP OWNED BY regress_reader;
DROP ROLE regress_reader;
