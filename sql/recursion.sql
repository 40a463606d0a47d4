-- WITH RECURSIVE follows its changes, over trees and over graphs with cycles.
\i test/support/regress.sql
\pset format unaligned

CREATE TABLE nodes (id int PRIMARY KEY, parent int, name varchar(20) DEFAULT 'n', cost numeric(6, 2) DEFAULT 1);
CREATE INDEX ON nodes (parent);
INSERT INTO nodes SELECT n, nullif(n / 4, 0) FROM generate_series(1, 2000) n;
CREATE TABLE links (source int, target int);
CREATE INDEX ON links (source);
INSERT INTO links SELECT n, n / 4 * 4 + (n + 1) % 4 FROM generate_series(0, 199) n;
CREATE TABLE starts (id numeric);
INSERT INTO starts VALUES (0), (0), (8);
ANALYZE nodes, links, starts;

CREATE TABLE queries (name text, query text);
INSERT INTO queries VALUES
    ('tree', $$WITH RECURSIVE t AS (
                   SELECT id, name::text AS path, cost::numeric, '{}'::json AS doc FROM nodes WHERE parent IS NULL
                   UNION ALL SELECT n.id, path || '/' || name, t.cost + n.cost, doc FROM nodes n JOIN t ON parent = t.id) TABLE t$$),
    ('sizes', $$WITH RECURSIVE t AS (SELECT id, id AS root, 0 AS depth FROM nodes WHERE parent IS NULL
                   UNION ALL SELECT n.id, root, depth + 1 FROM t, nodes n WHERE parent = t.id)
                SELECT root, count(*), max(depth), (SELECT count(*) FROM t) AS total FROM t GROUP BY 1$$),
    ('walks', $$WITH RECURSIVE w (id, hops) AS (SELECT id::int, 0 FROM starts
                   UNION ALL SELECT target, hops + 1 FROM w JOIN links ON source = id WHERE hops < 6) SELECT id FROM w$$),
    ('paths', $$WITH RECURSIVE w AS (SELECT id::int, ARRAY[id::int] AS path FROM starts
                   UNION ALL SELECT target, path || target FROM w JOIN links ON source = id WHERE target <> ALL (path)) TABLE w$$),
    ('cycles', $$WITH RECURSIVE w (id) AS (SELECT id::int FROM starts UNION ALL SELECT target FROM w JOIN links ON source = id)
                 SEARCH DEPTH FIRST BY id SET place CYCLE id SET looped USING path SELECT id, looped FROM w ORDER BY place$$),
    ('closure', $$WITH RECURSIVE r AS (TABLE links UNION SELECT r.source, l.target FROM r JOIN links l ON l.source = r.target)
                  TABLE r$$),
    ('undirected', $$WITH RECURSIVE e AS (TABLE links UNION ALL SELECT target, source FROM links),
                         r (id) AS (SELECT id::int FROM starts UNION SELECT target FROM r LEFT JOIN e ON source = id) TABLE r$$),
    ('guarded', $$WITH RECURSIVE r (id) AS (SELECT id::int FROM starts UNION SELECT target FROM r JOIN links ON source = id
                      WHERE NOT EXISTS (SELECT FROM nodes n WHERE n.id = target AND name = 'shut')) TABLE r$$),
    ('ancestors', $$SELECT s.id, (WITH RECURSIVE up AS (SELECT id, parent FROM nodes WHERE id = s.id::int + 1990
                        UNION SELECT n.id, n.parent FROM nodes n JOIN up ON n.id = up.parent WHERE n.id > s.id)
                        SELECT count(*) FROM up) FROM starts s$$),
    ('nested', $$WITH RECURSIVE r (id) AS (SELECT id::int FROM starts UNION SELECT target FROM r JOIN links ON source = id),
                     t (id) AS (TABLE r UNION ALL SELECT n.id FROM t JOIN nodes n ON parent = t.id JOIN r ON r.id = n.id / 4
                                WHERE n.id > t.id) SELECT count(*), sum(id) FROM t$$);
SELECT name, define(name, query) FROM queries;
CREATE VIEW outcome AS
SELECT live, stored, count(*), string_agg(name, ' ') FILTER (WHERE method IN ('full', 'recompute')) AS again FROM settle() GROUP BY 1, 2;

INSERT INTO nodes VALUES (2001, 77);
INSERT INTO links VALUES (3, 12), (3, 12), (13, 20), (21, NULL);
TABLE outcome;
UPDATE nodes SET parent = 3, cost = 2.5 WHERE id = 20;
UPDATE nodes SET name = 'shut' WHERE id = 13;
DELETE FROM links WHERE source = 9 OR ctid = (SELECT max(ctid) FROM links WHERE target = 12);
TABLE outcome;

-- Rows on a cycle support each other, and must go all the same when the last way to the cycle goes.
DELETE FROM links WHERE (source, target) = (3, 12);
TABLE outcome;
-- One way to a cycle gives way to another from within it.
DELETE FROM starts WHERE id = 0;
INSERT INTO links VALUES (2, 0), (0, 0);
TABLE outcome;

-- A branch that becomes its own ancestor is cut off from the root. The query ends, and so must the refresh.
UPDATE nodes SET parent = 401 WHERE id = 100;
TABLE outcome;
UPDATE nodes SET parent = 25 WHERE id = 100;
INSERT INTO starts VALUES (1);
TABLE outcome;

-- A change costs the rows that it reaches. In a large cycle, a way that is not needed costs none of them.
SELECT count(rollup.drop(name::regclass)) FROM queries WHERE name NOT IN ('tree', 'sizes');
INSERT INTO links SELECT n, 1000 + (n + step) % 1000 FROM generate_series(1000, 1999) n, unnest('{1, 50, 51, 333}'::int[]) step;
ANALYZE links;
SELECT define('ring', 'WITH RECURSIVE r (id) AS (SELECT 1000 UNION SELECT target FROM r JOIN links ON source = id) TABLE r');
DELETE FROM links WHERE (source, target) = (1500, 1501);
DELETE FROM nodes WHERE id = 400;
SELECT name FROM unnest('{tree, ring}'::text[]) name WHERE reads(format('SELECT rollup.refresh(%L)', name)) > 200;
TABLE outcome;

-- Where the rounds would cost more than the whole recursion, that is run and compared.
INSERT INTO nodes SELECT n, nullif(n - 1, 2999) FROM generate_series(3000, 3700) n;
SELECT * FROM settle('sizes');

-- So it is where equal values are spelled in several ways, and the step can tell.
SELECT define('spelled', $$WITH RECURSIVE r (n) AS (TABLE starts UNION SELECT n + 10 * length(n::text) FROM r WHERE n < 50) TABLE r$$);
UPDATE starts SET id = 1.0 WHERE id = 1;
SELECT * FROM settle('spelled');

-- What has no rule is run again as a part: a step that is not row by row, and whatever relies on the rounds.
SELECT count(rollup.drop(name)) FROM rollup.status;
TRUNCATE queries;
INSERT INTO queries VALUES
    ('stepped', $$WITH RECURSIVE r (id) AS (SELECT 1 UNION ALL SELECT DISTINCT target FROM r JOIN links ON source = id AND target > id)
                  SELECT count(*) FROM r JOIN nodes USING (id)$$),
    ('endless', $$WITH RECURSIVE r (id) AS (SELECT max(id)::int FROM starts UNION ALL SELECT id + 1 FROM r)
                  SELECT sum(id) FROM (TABLE r LIMIT 5) r JOIN nodes USING (id)$$),
    ('crumbs', $$WITH RECURSIVE up AS (SELECT id, parent FROM nodes WHERE id = 1999 UNION ALL SELECT n.id, n.parent FROM nodes n JOIN up ON n.id = up.parent)
                 SELECT count(*), ARRAY(SELECT id FROM up), (SELECT string_agg(id, '/') FROM (SELECT id::text FROM up) u) FROM starts$$),
    ('looped', $$SELECT id, CASE WHEN id < 0 THEN (WITH RECURSIVE r (n) AS (SELECT id::int UNION ALL SELECT target FROM r JOIN links ON source = n)
                                                  SELECT count(*) FROM r) END FROM starts
                 WHERE id IN (WITH RECURSIVE r (n) AS (SELECT id::int UNION ALL SELECT target FROM r JOIN links ON source = n) TABLE r)$$),
    ('in_order', $$SELECT id, ARRAY(WITH RECURSIVE up AS (SELECT s.id::int + 500 AS id UNION ALL SELECT parent FROM nodes JOIN up USING (id))
                                    TABLE up) FROM starts s$$);
SELECT name, define(name, query) FROM queries;
INSERT INTO links VALUES (1, 3);
INSERT INTO starts VALUES (30);
TABLE outcome;

-- A recursion that never ends can be cancelled, in a refresh and in a live read, and nothing is lost.
SELECT define('runaway', 'WITH RECURSIVE r (id) AS (SELECT 2 UNION ALL SELECT n.id FROM r JOIN nodes n ON parent = r.id) SELECT count(*) FROM r');
UPDATE nodes SET parent = 8 WHERE id = 2;
SET statement_timeout = '200ms';
SELECT method FROM rollup.refresh('runaway');
TABLE runaway_live;
RESET statement_timeout;
DELETE FROM nodes WHERE id = 8;
SELECT * FROM settle('runaway');
