-- Rollups of one source read one log, and each takes from it only what concerns its own columns.
\i test/support/regress.sql

SET rollup.trim_after = 0;
CREATE TABLE usage (id int PRIMARY KEY, customer int, units numeric, note text, secret text);
INSERT INTO usage SELECT n, n % 2, n, 'note', 'secret' FROM generate_series(1, 6) n;
CREATE SEQUENCE calls;
CREATE FUNCTION counted(text) RETURNS text LANGUAGE sql AS $$ SELECT $1 FROM nextval('public.calls') $$;
SELECT name, define(name, query) FROM (VALUES
    ('totals', 'SELECT customer, sum(units) FROM usage GROUP BY 1'),
    ('size', 'SELECT count(*) FROM usage'),
    ('secrets', 'SELECT max(secret) FROM usage TABLESAMPLE SYSTEM (100) REPEATABLE (1)')) rollups (name, query);
SELECT rollup.create('labels', 'SELECT id, counted(note) FROM usage', 'manual');
CREATE VIEW pending AS SELECT string_agg(name || ' ' || pending_changes, ', ' ORDER BY name::text) FROM rollup.status;
CREATE VIEW entries AS SELECT changes, has_updates FROM rollup.log WHERE stream >> 8 = 'usage'::regclass::bigint ORDER BY writer, number;

-- One statement may change other columns in each row, and insert too.
INSERT INTO usage VALUES (1, 1, 10, 'note', 'secret'), (2, 0, 2, 'other', 'secret'), (3, 1, 3, 'note', NULL),
                         (4, 0, 4, 'note', 'secret'), (7, NULL, NULL, NULL, NULL)
ON CONFLICT (id) DO UPDATE SET (units, note, secret) = (excluded.units, excluded.note, excluded.secret);
TABLE entries;
TABLE pending;
SELECT * FROM settle();
TABLE pending;
SELECT changes FROM rollup.refresh('labels');
SELECT last_value - 6 AS calls_since_the_fill FROM calls;
TABLE entries;

-- Columns come and go with their readers. A rollup that joins later starts at the end.
UPDATE usage SET units = units + 1, note = 'third' WHERE id < 3;
SELECT rollup.drop('labels');
DELETE FROM usage WHERE id = 2;
SELECT define('noted', 'SELECT note, min(id) FROM usage GROUP BY 1');
ALTER TABLE usage ALTER id TYPE bigint;
SELECT count(*) FROM settle();
UPDATE usage SET note = 'fourth' WHERE id = 1;
TABLE pending;
SELECT * FROM settle();

-- A transaction may write again after its refresh, also in the statement around it, and take a refresh back.
BEGIN;
INSERT INTO usage VALUES (10, 1, 1);
SELECT changes FROM rollup.refresh('totals');
INSERT INTO usage SELECT 11, 1, changes FROM rollup.refresh('totals');
SAVEPOINT a;
SELECT changes FROM rollup.refresh('totals');
ROLLBACK TO a;
INSERT INTO usage VALUES (12, 1, 1);
COMMIT;
TABLE pending;
SELECT * FROM settle();

-- A rollup's failure is its own.
SELECT define('inverse', 'SELECT sum(1 / (units + 1)) FROM usage');
INSERT INTO usage VALUES (13, 1, -1);
SELECT rollup.refresh('inverse');
SELECT * FROM settle('totals');

-- The log has every owner's columns, and no owner may read it.
CREATE ROLE regress_owner;
GRANT SELECT (customer), TRIGGER ON usage TO regress_owner;
GRANT CREATE ON SCHEMA public TO regress_owner;
SET ROLE regress_owner;
SELECT rollup.create('own', 'SELECT customer, count(*) FROM usage GROUP BY 1', 'manual');
RESET ROLE;
UPDATE usage SET secret = 'new', note = 'new';
SET ROLE regress_owner;
SELECT name, pending_changes FROM rollup.status;
TABLE rollup.log;
RESET ROLE;
DROP OWNED BY regress_owner;
DROP ROLE regress_owner;
