-- Whatever refers to outer columns is kept for each distinct outer value, wherever in a subquery it stands.
\i test/support/regress.sql

CREATE TABLE shops (id int PRIMARY KEY, town int, size int, settings json);
CREATE TABLE sales (id int PRIMARY KEY, town int, item int, amount int);
CREATE TABLE stock (item int, size int);
INSERT INTO shops VALUES (1, 1, 1, '{"item": 1}'), (2, 1, 2, '{"item":1}'), (3, 9, 2, '{}'), (4, NULL, NULL, NULL);
INSERT INTO sales VALUES (1, 1, 1, 10), (2, 1, 2, 20), (3, 2, 2, 30), (4, NULL, 3, 40);
INSERT INTO stock VALUES (1, 1), (2, 2), (2, 2), (4, 1), (NULL, NULL);

SELECT name, define(name, query) FROM (VALUES
-- A shop without sales has a grand total too.
('empty_grouping_set', $$
    SELECT s.id, totals.* FROM shops s,
    LATERAL (SELECT item, grouping(item), sum(amount), count(DISTINCT amount), mode() WITHIN GROUP (ORDER BY amount)
             FROM sales WHERE town = s.town GROUP BY ROLLUP (item)) totals $$),
('optional_join', $$
    SELECT s.id, l.* FROM shops s,
    LATERAL (SELECT a.id AS sale, b.id AS twin
             FROM sales a LEFT JOIN (sales b JOIN stock t ON t.item = b.item AND t.size = s.size)
                  ON a.item = b.item) l $$),
('optional_lateral', $$
    SELECT s.id, a.id AS sale, n FROM shops s
    LEFT JOIN (sales a CROSS JOIN LATERAL generate_series(1, s.size) n) ON a.town = s.town $$),
('full_join', $$
    SELECT s.id, l.* FROM shops s,
    LATERAL (SELECT a.id AS sale, t.item FROM (SELECT * FROM sales WHERE town = s.town) a
             FULL JOIN stock t ON t.item = a.item AND t.size = s.size) l $$),
('subquery_of_both_sides', $$
    SELECT s.id, a.id AS sale FROM shops s
    FULL JOIN sales a ON a.town = s.town AND EXISTS (SELECT FROM stock t WHERE t.item = a.item AND t.size = s.size) $$),
-- json has no equality, and its spelling must survive.
('json_from_outside', $$
    SELECT id, (SELECT s.settings::text || count(*) FROM sales WHERE item > (s.settings ->> 'item')::int)
    FROM shops s $$),
('json_beside_a_key', $$
    SELECT s.*, count(a.id) FROM shops s LEFT JOIN sales a USING (town) GROUP BY s.id $$)) queries (name, query);

INSERT INTO sales VALUES (5, 9, 4, 50), (6, 9, 2, 50);
DELETE FROM sales WHERE id = 1;
SELECT * FROM settle();

UPDATE shops SET size = 3 - size, settings = '{"item" : 2}' WHERE id IN (1, 3);
INSERT INTO shops VALUES (5, 7, 1, '[]');
DELETE FROM shops WHERE id = 2;
SELECT * FROM settle();

UPDATE stock SET size = 1 WHERE item = 2;
DELETE FROM sales WHERE town = 9;
UPDATE shops SET town = 2 WHERE id = 4;
SELECT * FROM settle();

-- The server multiplies these rows after it has picked them, but not under every plan.
SELECT define('picked', 'SELECT DISTINCT ON (town) town, unnest(ARRAY[id, size]) FROM shops ORDER BY town, id');
