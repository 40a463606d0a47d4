-- A session with other settings gets its own answer, also where nothing in the query names the setting.
\i test/support/regress.sql
\i test/support/rewrite.sql
CREATE TABLE t (at timestamptz, word text);
INSERT INTO t VALUES ('2024-01-01 00:00+00', 'a');
CREATE TABLE keys (name text, key text);
INSERT INTO keys VALUES ('abbreviated', $$at AT TIME ZONE 'CST'$$), ('cut', $$date_trunc('day', at, 'CST')$$),
    ('in_utc', $$at AT TIME ZONE 'UTC'$$), ('in_berlin', $$at AT TIME ZONE 'Europe/Berlin'$$),
    ('made', $$make_timestamptz(2024, 1, length(word), 0, 0, 0, 'CST')$$), ('quoted', 'quote_ident(word)');
CREATE VIEW queries AS SELECT name, format('SELECT %s AS key, count(*) FROM t GROUP BY 1', key) AS query FROM keys;
SELECT count(define(name, query)) FROM queries;
CREATE VIEW answers AS SELECT name, answered_from FROM queries, answer(queries.query);
TABLE answers;

-- From PostgreSQL 18 on an abbreviation means what it does in the session's zone, so which rollups serve varies.
SET TimeZone = 'Asia/Shanghai';
SELECT * FROM answers WHERE answered_from ~ ', not ' OR name LIKE 'in%';
SET TimeZone = 'CST0';
SELECT * FROM answers WHERE answered_from ~ ', not ';
SET TimeZone = 'UTC+3';
SELECT * FROM answers WHERE answered_from ~ ', not ';
SET TimeZone = 'UTC';

SET quote_all_identifiers = on;
SELECT * FROM answers WHERE name = 'quoted';
