-- A volatile function is called once for each new or changed row, and its result is kept.
\i test/support/regress.sql

CREATE TABLE authors (id int PRIMARY KEY, name text, seen int DEFAULT 0);
CREATE TABLE posts (id int PRIMARY KEY, author int, body text, views int DEFAULT 0);
INSERT INTO authors VALUES (1, 'ann'), (2, 'bob');
INSERT INTO posts SELECT n, 1 + n % 2, 'post ' || n FROM generate_series(1, 10) n;

-- It counts its calls, but gives the same answer each time, so that a query without it can be the judge.
CREATE SEQUENCE calls MINVALUE 0;
CREATE FUNCTION classify(words text) RETURNS text VOLATILE LANGUAGE plpgsql AS $$
BEGIN
    PERFORM nextval('public.calls');
    RETURN upper(words);
END $$;
CREATE FUNCTION step(name text, OUT method text, OUT calls bigint, OUT stored text) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM setval('calls', 0);
    method := (rollup.refresh(name)).method;
    calls := currval('calls');
    SELECT coalesce(difference(d.name, replace(query, 'classify', 'upper')), 'right') INTO stored
    FROM definitions d WHERE d.name = step.name;
END $$;

SELECT setval('calls', 0);
SELECT define('labels', 'SELECT id, classify(body) FROM posts');
SELECT currval('calls');
SELECT define('bylines', $$
    SELECT p.id, classify(name || ': ' || body) FROM posts p JOIN authors a ON a.id = p.author $$);
SELECT define('tallies', 'SELECT left(classify(body), 6) AS label, count(*) FROM posts GROUP BY 1');
SELECT define('chosen', $$ SELECT id FROM posts WHERE classify(body) IN (SELECT 'POST ' || id * 3 FROM authors) $$);
CREATE VIEW steps AS SELECT name, s.* FROM unnest('{labels,bylines,tallies,chosen}'::text[]) name, step(name) s;

-- One row comes, one changes twice, one goes, and one comes and goes.
INSERT INTO posts VALUES (11, 1, 'new'), (12, 1, 'brief');
UPDATE posts SET body = 'draft' WHERE id = 1;
UPDATE posts SET body = 'final' WHERE id = 1;
DELETE FROM posts WHERE id IN (2, 12);
TABLE steps;

-- Neither a column that is not read nor a change that is undone is a change.
UPDATE posts SET views = views + 1;
UPDATE authors SET seen = 1;
UPDATE posts SET body = 'oops' WHERE id = 3;
UPDATE posts SET body = 'post 3' WHERE id = 3;
TABLE steps;

-- Over a join, once for each joined row, though both of its sides changed.
UPDATE authors SET name = 'Bo' WHERE id = 2;
UPDATE posts SET body = 'edited' WHERE id = 5;
TABLE steps;

-- The kept results outlast other rows' changes, until a full refresh.
SELECT define('draws', 'SELECT id, body, gen_random_uuid() AS ticket FROM posts');
CREATE TABLE drawn AS TABLE draws;
UPDATE posts SET body = 'again' WHERE id = 4;
SELECT method FROM rollup.refresh('draws');
SELECT id FROM draws JOIN drawn USING (id) WHERE draws.ticket <> drawn.ticket;
SELECT method FROM rollup.refresh('draws', 'full');
SELECT count(*) FROM draws JOIN drawn USING (ticket);

-- A query without FROM has one row, which never changes.
SELECT define('constant', $$ SELECT classify('once') $$);
SELECT * FROM step('constant');

-- Without a key there is nothing to keep a result by.
CREATE TABLE notes (body text);
SELECT define('keyless', 'SELECT classify(body) FROM notes');
