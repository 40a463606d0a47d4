-- A rank under a constant bound stores only the leaders.
\i test/support/regress.sql
\pset format unaligned

CREATE TABLE scores (id int PRIMARY KEY, game int NOT NULL, points int);
INSERT INTO scores SELECT i, i % 2, greatest(i - 1900, 0) / 4 FROM generate_series(1, 2000) i;
CREATE VIEW ranked AS
SELECT *, row_number() OVER (PARTITION BY game ORDER BY points DESC, id) AS place FROM scores;

SELECT reason FROM rollup.explain('SELECT * FROM ranked WHERE place <= 3') WHERE strategy = 'recompute';
CREATE INDEX ON scores (game, points);
SELECT reason FROM rollup.explain('SELECT * FROM ranked WHERE place <= 3') WHERE strategy = 'recompute';

-- These are no bounds, or not for every reader.
SELECT query, (SELECT count(*) FROM rollup.explain(query) WHERE reason LIKE '%too few are left%') AS tops
FROM (VALUES ('SELECT * FROM ranked WHERE place > 3'),
             ('SELECT * FROM ranked WHERE place = 1 OR id = 7'),
             ('SELECT id FROM ranked WHERE place = 1 UNION ALL SELECT place FROM ranked'),
             ('SELECT * FROM (SELECT *, count(*) OVER () FROM ranked) r WHERE place = 1'),
             ('SELECT * FROM (SELECT rank() OVER w, lead(id) OVER w FROM scores WINDOW w AS (ORDER BY id)) r WHERE rank = 1')) v (query);

SELECT name, define(name, query)
FROM (VALUES ('by_row', 'SELECT * FROM ranked WHERE place <= 3'),
             ('twice', 'SELECT a.id, b.id AS second FROM ranked a LEFT JOIN ranked b ON a.game = b.game AND b.place = 2
                        WHERE a.place = 1'),
             ('by_rank', 'SELECT * FROM (SELECT id, rank() OVER (PARTITION BY game ORDER BY points DESC) FROM scores) r
                          WHERE rank IN (1, 4)'),
             ('dense', 'SELECT * FROM (SELECT id, dense_rank() OVER (ORDER BY points DESC) AS n FROM scores) r WHERE 3 > n'),
             ('with_sum', 'SELECT * FROM (SELECT id, rank() OVER w, sum(points) OVER w FROM scores
                                          WINDOW w AS (ORDER BY points DESC)) r WHERE rank <= 5'),
             ('with_ties', 'SELECT id FROM scores ORDER BY points DESC FETCH FIRST 2 ROWS WITH TIES')) v (name, query);

INSERT INTO scores VALUES (2001, 1, 24), (2002, 0, 0), (2003, 0, NULL);
SELECT name, reads(format('TABLE %I', name || '_live')) < 250 AS few_rows FROM definitions ORDER BY name;
SELECT * FROM settle();

-- The leaders go, and the index finds the next ones.
ANALYZE scores;
DELETE FROM scores WHERE points > 20;
SELECT reads($$SELECT rollup.refresh('by_row', 'incremental')$$, 'scores') < 150 AS few_rows;
SELECT * FROM settle();

-- Nearly all that are left tie.
DELETE FROM scores WHERE points > 0 OR id > 300;
SELECT * FROM settle();
