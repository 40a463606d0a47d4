\i test/support/regress.sql

CREATE TABLE raw (id int PRIMARY KEY, customer int, units int);
CREATE TABLE customers (customer int PRIMARY KEY, region text);
INSERT INTO raw VALUES (1, 1, 10), (2, 1, 20), (3, 2, 30), (4, 9, 40), (5, 1, -1);
INSERT INTO customers VALUES (1, 'north'), (2, 'south');
CREATE PROCEDURE traced(name text, query text) LANGUAGE sql AS $$
    SELECT rollup.create(name, query, 'manual', lineage => true)
$$;

CALL traced('bronze', 'SELECT id, customer, units FROM raw WHERE units > 0');
CALL traced('silver', 'SELECT id, region, units FROM bronze LEFT JOIN customers USING (customer)');
CALL traced('gold', 'SELECT region, sum(units) FROM silver GROUP BY 1');

-- Users store these ids, so they are the same in every database.
TABLE bronze ORDER BY id;
TABLE gold ORDER BY region;
SELECT count(DISTINCT s._row_id) AS ids, bool_and(s._source_id = b._row_id) AS from_first_table
FROM silver s JOIN bronze b USING (id);

SELECT depth, source, data - '{_row_id, _source_id}'::text[] AS data
FROM gold, rollup.trace('gold', _row_id) WHERE region = 'north' ORDER BY 1, source::text, 3;
SELECT depth, source FROM gold, rollup.trace('gold', _row_id) WHERE region IS NULL ORDER BY 1;
SELECT count(*) FROM rollup.trace('gold', '00000000-0000-0000-0000-000000000000');

-- Ids outlast new values, a rebuild and a reload.
CREATE VIEW ids AS
SELECT _row_id FROM bronze_live UNION ALL SELECT _row_id FROM silver_live UNION ALL SELECT _row_id FROM gold_live;
CREATE TABLE first_ids AS TABLE ids;
UPDATE raw SET units = units * 2;
SELECT difference('ids', 'TABLE first_ids');
SELECT method, rows_written FROM rollup.refresh('gold', 'incremental');
SELECT method, rows_written FROM rollup.refresh('silver', 'full');
CREATE TABLE backup AS TABLE raw;
TRUNCATE raw;
SELECT method, rows_written FROM rollup.refresh('gold', 'incremental');
INSERT INTO raw TABLE backup ORDER BY id DESC;
SELECT method, rows_written FROM rollup.refresh('gold', 'incremental');
SELECT difference('ids', 'TABLE first_ids'), (SELECT count(*) FROM rollup.verify('gold')) AS problems;

-- The parts of a key do not run together, and equal keys have one id however they are written.
CREATE TABLE pairs (a text, b text, amount numeric DEFAULT 1.0, PRIMARY KEY (a, b));
INSERT INTO pairs VALUES ('a,b', 'c'), ('a', 'b,c'), ('ab', ''), ('a', 'b');
CALL traced('each_pair', 'SELECT amount FROM pairs');
CALL traced('crossed', 'SELECT x.amount FROM pairs x, pairs y');
CALL traced('amounts', 'SELECT DISTINCT amount FROM pairs');
SELECT (SELECT count(DISTINCT _row_id) FROM each_pair) AS pairs, (SELECT count(DISTINCT _row_id) FROM crossed) AS crossed;
SELECT _row_id AS amount_id FROM amounts \gset
UPDATE pairs SET amount = 1.000;
SELECT method FROM rollup.refresh('amounts', 'full');
SELECT amount, _row_id = :'amount_id' AS same_id FROM amounts;

-- One row is traced through the primary key.
INSERT INTO raw SELECT n, 1, 1 FROM generate_series(10, 5000) n;
SELECT rows_written FROM rollup.refresh('bronze');
ANALYZE raw, bronze;
SELECT reads(format('SELECT count(*) FROM rollup.trace(''bronze'', %L)', _row_id), 'raw') FROM bronze WHERE id = 77;

CALL traced('refused', 'SELECT units FROM backup');
CALL traced('refused', 'SELECT customer FROM raw UNION ALL SELECT customer FROM customers');
CALL traced('refused', 'SELECT units FROM raw, generate_series(1, units)');
CALL traced('refused', 'TABLE bronze');
SELECT define('plain', 'TABLE raw');
SELECT * FROM rollup.trace('plain', '00000000-0000-0000-0000-000000000000');
