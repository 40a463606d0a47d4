-- A query with no aggregate keeps as many copies of each row as the query returns.
\i test/support/regress.sql

CREATE TABLE events (id int PRIMARY KEY, kind text, amount numeric, doc json, place point);
INSERT INTO events VALUES (1, 'buy', 1.0, '{"a": 1}', '(0,0)'), (2, 'buy', 1.0, '{"a": 1}', '(0,0)'),
                          (3, 'view', NULL, NULL, NULL);
SELECT define('keyed', $$ SELECT id, amount * 2 AS twice FROM events WHERE kind = 'buy' $$),
       define('copies', 'SELECT kind, amount FROM events'),
       define('no_equality', 'SELECT doc, place FROM events'),
       define('whole_rows', 'SELECT events FROM events');

INSERT INTO events SELECT id + 3, kind, amount, doc, place FROM events;
SELECT * FROM settle();

-- One of four copies goes.
DELETE FROM events WHERE id = 1;
SELECT * FROM settle();

-- Values that compare equal and print differently are different rows.
UPDATE events SET amount = 1.00, doc = '{"a":1}' WHERE id = 2;
SELECT * FROM settle();
SELECT * FROM copies ORDER BY kind, amount::text;
DELETE FROM events WHERE id = 2;
SELECT * FROM settle();

-- Rows enter and leave the filter, and change their keys.
UPDATE events SET kind = CASE kind WHEN 'buy' THEN 'view' ELSE 'buy' END, amount = id WHERE id IN (3, 4);
SELECT * FROM settle();
UPDATE events SET id = -id WHERE id IN (3, 5);
UPDATE events SET id = 8 + id WHERE id < 0;
SELECT * FROM settle('keyed');
TABLE keyed ORDER BY 1;

-- A row is found by an index, not by a pass over the table.
INSERT INTO events SELECT n, 'buy', n, to_json(n) FROM generate_series(100, 5000) n;
SELECT name, live, stored FROM settle();
ANALYZE;
DELETE FROM events WHERE id = 1000;
SELECT name, reads(format($$ SELECT rollup.refresh(%L, 'incremental') $$, name)) < 50 AS cheap
FROM definitions ORDER BY 1;
