-- A rollup from create to drop.
\i test/support/regress.sql

CREATE TABLE usage (id int PRIMARY KEY, customer text COLLATE "C", units int, price numeric(8, 2));
INSERT INTO usage VALUES (1, 'ann', 10, 1.50), (2, 'ann', 5, 2.25), (3, 'bob', 7, 4.00);

SELECT rollup.create('totals', $$
    SELECT customer, count(*) AS calls, sum(units) AS units, sum(price)::numeric(10, 2) AS price
    FROM usage GROUP BY customer $$, refresh => 'manual');

-- The user's schema gains a table and a view, with the query's columns and no others.
SELECT relname, relkind FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind <> 'i' ORDER BY 1;
SELECT attrelid::regclass::text, attname, format_type(atttypid, atttypmod),
       nullif(attcollation, 0)::regcollation AS coll
FROM pg_attribute WHERE attrelid IN ('totals'::regclass, 'totals_live'::regclass) AND attnum > 0 ORDER BY 1, attnum;

-- The live view is ahead of the table until a refresh.
INSERT INTO usage VALUES (4, 'cy', 1, 0.10);
UPDATE usage SET units = 20 WHERE id = 1;
DELETE FROM usage WHERE customer = 'bob';
TABLE totals ORDER BY 1;
TABLE totals_live ORDER BY 1;
SELECT method, changes, rows_written FROM rollup.refresh('totals', 'incremental');
TABLE totals ORDER BY 1;
SELECT method, changes, rows_written FROM rollup.refresh('totals');

-- Only a refresh writes the table.
INSERT INTO totals VALUES ('eve', 1, 1, 1);
UPDATE totals SET units = 0;
DELETE FROM totals;
TRUNCATE totals;
MERGE INTO totals USING usage ON true WHEN MATCHED THEN DELETE;

-- Otherwise it is an ordinary table, which can be indexed and published.
CREATE INDEX ON totals (units);
SET client_min_messages = error;  -- a low wal_level draws a warning
CREATE PUBLICATION everything FOR ALL TABLES;
RESET client_min_messages;
UPDATE usage SET customer = 'ann' WHERE id = 4;
SELECT method, changes, rows_written FROM rollup.refresh('totals', 'incremental');
DROP PUBLICATION everything;
SET enable_seqscan = off;
SELECT * FROM totals WHERE units = 26;
RESET enable_seqscan;

-- Every function rolls back with its transaction.
INSERT INTO usage VALUES (5, 'dee', 3, 3.00);
BEGIN;
SELECT method, changes FROM rollup.refresh('totals', 'incremental');
SELECT rollup.alter('totals', refresh => '1 hour', paused => true);
SELECT rollup.create('passing', 'SELECT count(*) FROM usage', 'manual');
SELECT rollup.drop('totals');
ROLLBACK;
SELECT name, refresh, state, pending_changes FROM rollup.status;

-- Create sees the writes before it in its transaction, and captures those after it.
BEGIN;
INSERT INTO usage VALUES (6, 'dee', 4, 1.00);
SELECT rollup.create('calls', 'SELECT count(*) FROM usage', 'manual');
INSERT INTO usage VALUES (7, 'dee', 5, 1.00);
COMMIT;
SELECT (TABLE calls) AS stored, (TABLE calls_live) AS live;

SELECT rollup.drop('totals');
SELECT name FROM rollup.status;
