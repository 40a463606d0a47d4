-- Rows fall into the groups that GROUP BY would give them, whatever the keys.
\i test/support/regress.sql

-- NULL keys, keys that are not selected, no keys, and groups that HAVING lets in and out.
CREATE TABLE usage (id int PRIMARY KEY, region text, plan int, units int);
INSERT INTO usage VALUES (1, NULL, NULL, 1), (2, 'eu', NULL, 1), (3, NULL, 1, 1), (4, 'eu', 1, 5);
SELECT define('nullable', 'SELECT region, plan, sum(units) FROM usage GROUP BY 1, 2'),
       define('unselected', 'SELECT sum(units) FROM usage GROUP BY region, plan'),
       define('keyless', 'SELECT count(*), sum(units) FROM usage'),
       define('keyless_having', 'SELECT sum(units) FROM usage HAVING count(*) > 4'),
       define('busy', 'SELECT region FROM usage GROUP BY 1 HAVING sum(units) > 5'),
       define('dependent', 'SELECT id, region, sum(units) FROM usage GROUP BY id');
INSERT INTO usage VALUES (5, NULL, NULL, 4), (6, '', 0, 1);
UPDATE usage SET region = NULL WHERE id = 2;
SELECT * FROM settle();
TABLE nullable ORDER BY 1, 2;
TABLE unselected ORDER BY 1;
TABLE busy;
DELETE FROM usage;
SELECT * FROM settle();
TABLE keyless;
SET client_min_messages = warning;
DROP TABLE usage CASCADE;
RESET client_min_messages;

-- Keys too long for a B-tree, there from the start or arriving later. Digests do not compress.
CREATE FUNCTION long_text(seed int) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(sha256((seed * 1000 + n)::text::bytea)::text, '') FROM generate_series(1, 300) n);
CREATE TABLE pages (url text NOT NULL, hits int);
INSERT INTO pages VALUES ('short', 1);
SELECT define('long_later', 'SELECT url, sum(hits) FROM pages GROUP BY 1');
INSERT INTO pages VALUES (long_text(1), 2), (long_text(1) || '!', 4);
SELECT define('long_at_first', 'SELECT url, avg(hits), count(DISTINCT hits) FROM pages GROUP BY 1');
SELECT * FROM settle();
INSERT INTO pages VALUES (long_text(1), 8), (long_text(2), 16);
DELETE FROM pages WHERE hits = 4;
SELECT * FROM settle();
SELECT length(url), sum FROM long_later ORDER BY 2;
SELECT sum FROM long_later_live WHERE url = long_text(1);
SELECT rollup.drop('long_later'), rollup.drop('long_at_first');

-- Types with no hash function (money, bit), with no order (xid), and with parts.
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE pair AS (a int, b text);
CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0);
CREATE TABLE things (n positive, price money, flags bit(2), writer xid, mood mood, pair pair, list int[], doc jsonb);
INSERT INTO things VALUES (1, 1, '01', '7', 'sad', '(1,)', '{1,NULL}', '{"a": 1}'),
                          (2, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
SELECT key, define('by_' || key, format('SELECT %s, count(*), avg(n) FROM things GROUP BY 1', key))
FROM unnest('{n,price,flags,writer,mood,pair,list,doc}'::text[]) key;
INSERT INTO things TABLE things;
INSERT INTO things VALUES (3, 2, '10', '8', 'glad', '(,)', '{}', 'null');
SELECT * FROM settle();
DELETE FROM things WHERE n < 3;
SELECT * FROM settle();

-- A simple CASE holds a placeholder for the value that it tests.
SELECT define('by_case', $$ SELECT CASE mood WHEN 'sad' THEN 'low' ELSE 'high' END, count(*) FROM things GROUP BY 1 $$);
UPDATE things SET mood = 'sad';
SELECT * FROM settle('by_case');
TABLE by_case;
