-- The whole row of a subquery, a view or a function keeps its fields' names, and an outer join makes it NULL.
\i test/support/regress.sql

CREATE TABLE orders (id int PRIMARY KEY, tags jsonb);
CREATE TABLE lines (id int PRIMARY KEY, order_id int, amount int);
CREATE VIEW totals AS SELECT order_id, sum(amount) FROM lines GROUP BY 1;
INSERT INTO orders VALUES (1, '{"gift": true}'), (2, '{}');
INSERT INTO lines VALUES (1, 1, 10), (2, 1, NULL);

SELECT define('documents', $$
    SELECT id, (SELECT jsonb_agg(l ORDER BY l.id) FROM (SELECT id, amount FROM lines WHERE order_id = o.id) l)
    FROM orders o $$);
SELECT define('padded', $$
    SELECT id, to_jsonb(l), t FROM orders o
    LEFT JOIN (SELECT order_id, amount FROM lines) l (parent, "Amount") ON parent = id
    LEFT JOIN totals t ON t.order_id = id $$);
SELECT define('entries', 'SELECT id, to_jsonb(tag) FROM orders, jsonb_each(tags) tag');

INSERT INTO orders VALUES (3, '{"a": 1, "b": 2}');
UPDATE lines SET order_id = 2 WHERE id = 2;
SELECT * FROM settle();
SELECT * FROM padded ORDER BY 1;

DELETE FROM orders WHERE id = 1;
UPDATE lines SET order_id = 3, amount = 5;
SELECT * FROM settle();
SELECT * FROM documents ORDER BY 1;
