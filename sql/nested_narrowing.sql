-- A correlated subquery costs only what the outer rows ask of it.
\i test/support/regress.sql

CREATE TABLE parts (id int PRIMARY KEY, brand text);
INSERT INTO parts SELECT n, 'brand ' || n % 50 FROM generate_series(1, 500) n;
CREATE TABLE items (basket int, part int, units int);
INSERT INTO items SELECT n / 4, nullif(1 + n % 500, 9), n % 7 FROM generate_series(1, 6000) n;
INSERT INTO items SELECT * FROM items WHERE basket < 20;
CREATE INDEX ON items (basket);
CREATE INDEX ON items (part);
CREATE TABLE spans (low int, high int);
ANALYZE parts, items, spans;

SELECT name, define(name, query) FROM (VALUES
('small', $$ SELECT basket, part FROM items i JOIN parts p ON p.id = part
             WHERE brand = 'brand 1' AND units < (SELECT avg(units) FROM items WHERE part = p.id) $$),
('alone', $$ SELECT basket, part FROM items i JOIN parts p ON p.id = part
             WHERE brand < 'brand 2' AND NOT EXISTS (SELECT FROM items WHERE basket = i.basket AND part <> i.part) $$),
('mixed', 'SELECT basket FROM items i WHERE EXISTS (SELECT FROM items WHERE basket = i.basket AND part <> i.part)'),
('spanned', 'SELECT basket FROM items WHERE EXISTS (SELECT FROM spans WHERE basket BETWEEN low AND high)')
) queries (name, query);

-- Only the brand's ten parts have an average.
SELECT reads(format('SELECT max(ctid) FROM %s', oid::regclass)) AS stored FROM pg_class
WHERE relkind = 'r' AND relname LIKE 'r' || 'small'::regclass::oid || '\_stage%';

-- The rows that gain or lose a partner are found from the changes, whatever the condition.
DELETE FROM items WHERE basket = 12 AND part <> 51;
INSERT INTO spans VALUES (10, 14), (13, 16);
SELECT name, reads(format('SELECT rollup.refresh(%L, ''incremental'')', name), 'items') < 200 AS reads_few
FROM unnest('{small,alone,mixed,spanned}'::text[]) name;
SELECT * FROM settle();

-- Parts come to have the brand and lose it, while their items change.
UPDATE parts SET brand = CASE id WHEN 51 THEN 'other' ELSE 'brand 1' END WHERE id BETWEEN 49 AND 52;
UPDATE items SET units = units + 3 WHERE part BETWEEN 49 AND 52 AND basket < 700;
INSERT INTO items VALUES (12, 52, 1), (12, 52, 1), (9000, 1, 0), (9000, NULL, 0);
DELETE FROM items WHERE basket = 3 AND part <> 13;
UPDATE spans SET low = low + 2, high = high + 1;
SELECT * FROM settle();
