-- A window reads the rows that its frames reach, however long the partition.
\i test/support/regress.sql
\pset format unaligned

CREATE TABLE entries (id int PRIMARY KEY, account int, at int, amount numeric, weight float8);
INSERT INTO entries SELECT i, nullif(i % 2, 0), i / 4 * 10, i % 7, 1.0 / i FROM generate_series(1, 1000) i;

CREATE FUNCTION smooth(state numeric, value numeric) RETURNS numeric LANGUAGE sql IMMUTABLE STRICT
RETURN round((state + value) / 2, 3);
CREATE AGGREGATE smoothed(numeric) (SFUNC = smooth, STYPE = numeric);

SELECT name, define(name, format('SELECT id, account, %s AS value FROM entries
                                  WINDOW w AS (PARTITION BY account ORDER BY at, id), peers AS (ORDER BY at)', value))
FROM (VALUES ('balance', 'sum(amount) OVER w'),
             ('before', 'count(amount) FILTER (WHERE amount > 2) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND 2 PRECEDING)'),
             ('first', 'first_value(amount) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)'),
             ('floats', 'avg(weight) OVER w'),
             ('groups', 'max(amount) OVER (peers GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING)'),
             ('moving', 'array_agg(id) OVER (w ROWS 3 PRECEDING)'),
             ('neighbours', 'lead(amount, 2) OVER w - lag(amount) OVER w'),
             ('range', 'sum(amount) OVER (peers RANGE 25 PRECEDING EXCLUDE GROUP)'),
             ('ranks', 'ARRAY[row_number() OVER w, rank() OVER peers, dense_rank() OVER peers]'),
             ('slope', 'regr_slope(weight, id) OVER (w ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)'),
             ('smooth', 'smoothed(amount) OVER w'),
             ('spread', 'stddev(amount) OVER w')) v (name, value);

CREATE VIEW costs AS
SELECT name, reads(format('SELECT count(*) FROM %I', name || '_live') || ' WHERE id = 0') < 100 AS few_rows
FROM definitions ORDER BY name;

INSERT INTO entries VALUES (1001, 1, 2600, 5, 0.3), (1002, NULL, 2500, NULL, NULL);
TABLE costs;
SELECT * FROM settle();

UPDATE entries SET amount = 1.50, weight = 1e17 WHERE id = 995;
DELETE FROM entries WHERE id = 990;
TABLE costs;
SELECT * FROM settle();

-- Changes far apart, at both ends, among NULLs and in a new partition.
DELETE FROM entries WHERE id IN (1, 500);
UPDATE entries SET at = NULL WHERE id IN (7, 8, 9);
INSERT INTO entries VALUES (1003, 5, 0, 'NaN', 0), (1004, 1, -10, 2, 2);
SELECT * FROM settle();
SELECT count(rollup.drop(name::regclass)) FROM definitions;

-- Sessions: both windows share one table. A late event that starts no session is not followed to the end.
CREATE TABLE visits (id int PRIMARY KEY, visitor int NOT NULL, at int NOT NULL);
INSERT INTO visits SELECT i, 1, i * 2 + i / 10 * 100 FROM generate_series(1, 1000) i;
SELECT define('sessions', $$
    WITH gaps AS (SELECT *, (at - lag(at) OVER (PARTITION BY visitor ORDER BY at, id) > 30)::int AS starts FROM visits)
    SELECT visitor, session, count(*)
    FROM (SELECT visitor, sum(starts) OVER (PARTITION BY visitor ORDER BY at, id) AS session FROM gaps) numbered
    GROUP BY 1, 2 $$);
SELECT count(*) AS tables_of_visits FROM pg_class
WHERE relnamespace = 'rollup_data'::regnamespace AND relkind = 'r' AND reltuples = 1000;
INSERT INTO visits VALUES (1001, 1, 5), (1002, 1, 20000);
SELECT reads($$SELECT rollup.refresh('sessions', 'incremental')$$) < 50 AS few_rows;
INSERT INTO visits SELECT 1002 + i, 1, 18 + 25 * i FROM generate_series(1, 4) i;
SELECT * FROM settle();
SELECT rollup.drop('sessions');

-- A join finds one row of a long partition.
CREATE TABLE notes (visitor int, visit int, note text);
SELECT define('noted', $$
    SELECT note, n FROM notes
    JOIN (SELECT *, row_number() OVER (PARTITION BY visitor ORDER BY at, id) AS n FROM visits) v
      ON v.visitor = notes.visitor AND v.id = visit $$);
INSERT INTO notes VALUES (1, 500, 'late');
SELECT reads('TABLE noted_live') < 20 AS few_rows;
SELECT * FROM settle();
SELECT rollup.drop('noted');

-- A short partition is read whole, until it has grown long.
DELETE FROM visits WHERE id > 240;
SELECT define('steps', 'SELECT id, at - lag(at) OVER (PARTITION BY visitor ORDER BY id) AS step FROM visits');
INSERT INTO visits SELECT i, 1, i FROM generate_series(241, 260) i;
SELECT reads($$SELECT rollup.refresh('steps', 'incremental')$$) >= 240 AS read_whole;
SELECT * FROM settle();
INSERT INTO visits VALUES (261, 1, 0);
SELECT reads($$SELECT rollup.refresh('steps', 'incremental')$$) >= 240 AS read_whole;
SELECT * FROM settle();
SELECT rollup.drop('steps');

-- What resumes an aggregate calls nothing with values of the wrong type.
SELECT rollup.resume('textcat(text, text)', 0, false, 0, 1);
SELECT rollup.resume('int4pl(int, int)', 0, false, 0, 1, 2);
SELECT rollup.resume('int8_avg_accum(internal, int8)', 0::int8, false, 0::int8, 1::int8);

-- Rows that are alike in every way, and a key that is too long for an index.
CREATE TABLE words (word text);
INSERT INTO words VALUES ('a'), ('b'), ('b'), ('b'), ('c');
SELECT define('numbered', 'SELECT word, row_number() OVER (ORDER BY word), lag(word) OVER (ORDER BY word) FROM words');
DELETE FROM words WHERE ctid = '(0,3)';
SELECT * FROM settle();
INSERT INTO words SELECT 'b' || string_agg(md5(i::text), '') FROM generate_series(1, 300) i;
SELECT * FROM settle();
UPDATE words SET word = 'd' WHERE word = 'a';
SELECT * FROM settle();
SELECT rollup.drop('numbered');

-- A month before March 29 at dawn is earlier than a month before March 28 at night.
CREATE TABLE readings (at timestamp);
INSERT INTO readings VALUES ('2023-02-27'), ('2023-02-28 06:00'), ('2023-02-28 12:00'), ('2023-03-28 23:00'), ('2023-03-29 01:00');
SELECT define('monthly', $$SELECT at, count(*) OVER (ORDER BY at RANGE '1 month' PRECEDING) FROM readings$$);
DELETE FROM readings WHERE at = '2023-03-28 23:00';
SELECT * FROM settle();
SELECT rollup.drop('monthly');

-- A live read leaves out the changes to other partitions, here of a window that needs all rows of each.
CREATE INDEX ON entries (account);
ANALYZE entries;
SELECT define('shares', 'SELECT id, account, weight / count(*) OVER (PARTITION BY account) AS share FROM entries');
INSERT INTO entries VALUES (1005, 1, 1, 1, 1);
UPDATE entries SET account = 5 WHERE id = 3;
SELECT reads('SELECT * FROM shares_live WHERE account = 5 AND id = 3') < 20 AS few_rows;
SELECT * FROM shares_live WHERE account = 5 ORDER BY id;
