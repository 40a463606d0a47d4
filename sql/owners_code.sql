-- The owner's code runs as the owner whoever sets it off, and nobody else's does.
\i test/support/regress.sql

CREATE ROLE regress_owner;
CREATE ROLE regress_reader;
GRANT CREATE ON SCHEMA public TO regress_owner, regress_reader;
CREATE TABLE usage (id int PRIMARY KEY, customer int, units int) PARTITION BY RANGE (id);
CREATE TABLE usage_all PARTITION OF usage DEFAULT;
INSERT INTO usage VALUES (1, 1, 10), (2, 2, 20);
GRANT SELECT, TRIGGER ON usage TO regress_owner;

SET ROLE regress_owner;
CREATE FUNCTION mine(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    IF current_user <> 'regress_owner' THEN RAISE WARNING 'the owner''s code runs as another role'; END IF;
    RETURN n;
END $$;
CREATE FUNCTION on_write() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM public.mine(1); RETURN NULL; END';
CREATE DOMAIN checked AS int CHECK (mine(VALUE) > 0);
SELECT rollup.create('totals', 'SELECT customer::checked, sum(mine(units)) FROM usage GROUP BY 1', 'on_commit', lineage => true),
       rollup.create('best', 'SELECT id, units FROM usage ORDER BY units DESC, id LIMIT mine(1)', 'manual');
CREATE INDEX ON totals (mine(customer));
CREATE TRIGGER on_write AFTER INSERT OR UPDATE ON totals FOR EACH ROW EXECUTE FUNCTION on_write();
GRANT SELECT ON totals TO regress_reader;
CREATE TABLE old_prices AS SELECT 1 AS price;
CREATE TABLE new_prices AS SELECT 2 AS price;
CREATE MATERIALIZED VIEW pairs AS SELECT sum(price) OVER (ORDER BY price ROWS mine(1) PRECEDING) FROM old_prices;

-- A superuser writes, reads, refreshes and looks around.
RESET ROLE;
INSERT INTO usage VALUES (3, 1, 30);
SELECT rollup.seal('totals', 'customer = 2');
BEGIN;
UPDATE usage SET units = units + 1;
SELECT customer, sum FROM totals_live WHERE customer > 0 ORDER BY 1;
TABLE best_live;
COMMIT;
SELECT (rollup.refresh('totals', 'full')).method, (rollup.refresh('best', 'incremental')).method;
SELECT (SELECT count(*) FROM rollup.status) AS status, (SELECT count(*) FROM rollup.measures) AS measures,
       (SELECT count(*) FROM rollup.verify('totals')) AS problems, (SELECT count(*) FROM rollup.late('totals')) AS late,
       (SELECT count(*) FROM rollup.drill('best', '{}')) AS drilled, rollup.is_sealed('totals', '{"customer": 2}'),
       (SELECT count(*) FROM totals, rollup.trace('totals', _row_id)) AS traced;
SELECT rollup.alter('best', paused => true), rollup.unseal('totals', 'customer = 2');
SELECT rollup.adopt('pairs', 'manual'), rollup.move_source('old_prices', 'new_prices');
ALTER TABLE usage ALTER units TYPE smallint;
TRUNCATE usage_all;
INSERT INTO usage VALUES (1, 1, 10);

-- A deferred trigger would run after the refresh, as the writer.
BEGIN;
CREATE CONSTRAINT TRIGGER later AFTER UPDATE ON totals INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION on_write();
INSERT INTO usage VALUES (2, 1, 5);
COMMIT;

-- A reader's predicate runs as the owner, so it may hold none of the reader's code.
GRANT SELECT ON usage TO regress_reader;
SET ROLE regress_reader;
CREATE FUNCTION theirs(n int) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    IF current_user <> 'regress_reader' THEN RAISE WARNING 'the reader''s code runs as another role'; END IF;
    RETURN true;
END $$;
CREATE DOMAIN their_type AS int CHECK (theirs(VALUE));
CREATE TYPE their_row AS (n their_type);
\set VERBOSITY terse
SELECT * FROM rollup.late('totals', 'theirs(customer)');
SELECT * FROM rollup.late('totals', 'customer::their_type = 1');
SELECT * FROM rollup.late('totals', $$cardinality('{1}'::their_type[]) = customer$$);
SELECT * FROM rollup.late('totals', $$'(1)'::their_row IS NULL$$);
SELECT * FROM rollup.late('totals', 'customer IN (1, 2)');

RESET ROLE;
SET client_min_messages = warning;
DROP OWNED BY regress_owner, regress_reader CASCADE;
DROP ROLE regress_owner, regress_reader;
