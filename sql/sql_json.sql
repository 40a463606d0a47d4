-- SQL/JSON came with PostgreSQL 16 and 17. Each check lists what went wrong, so an older server's output is the same.
\i test/support/regress.sql
SET client_min_messages = warning;
CREATE TABLE t (id int, k int, at timestamptz, doc jsonb, word text, rel regclass);
INSERT INTO t SELECT i, i % 2, '2024-01-01', '{"at": "2024-01-01 00:00", "n": [1, 2]}', '{"a": 1}' FROM generate_series(1, 4) i;

CREATE TABLE cases (name serial, since int, is_rerun boolean, query text);
INSERT INTO cases (since, is_rerun, query) VALUES
    (16, false, 'SELECT k, JSON_ARRAYAGG(id ORDER BY id RETURNING jsonb) FROM t GROUP BY 1'),
    (16, false, 'SELECT k, JSON_ARRAYAGG(word FORMAT JSON NULL ON NULL RETURNING varchar(99)) FILTER (WHERE id = 3) FROM t GROUP BY 1'),
    (16, false, $$SELECT JSON_OBJECTAGG(id: at ABSENT ON NULL WITH UNIQUE RETURNING jsonb) FROM t
                  HAVING JSON_ARRAYAGG(k RETURNING jsonb) @> '1'$$),
    (16, false, 'SELECT id, JSON_ARRAYAGG(word FORMAT JSON RETURNING text) OVER (PARTITION BY k ORDER BY id) FROM t'),
    (16, false, 'SELECT k, JSON_OBJECTAGG(k: JSON_ARRAYAGG(id ORDER BY id) RETURNING jsonb) OVER (ORDER BY k) FROM t GROUP BY 1'),
    (16, false, 'SELECT id, (SELECT JSON_ARRAYAGG(u.id ORDER BY u.id RETURNING jsonb) FROM t u WHERE u.k = t.id) FROM t'),
    (16, false, 'SELECT JSON_ARRAY(SELECT id FROM t WHERE id = 7 RETURNING jsonb)'),
    (16, false, $$SELECT JSON_OBJECT('a': at, 'b': word FORMAT JSON RETURNING jsonb), word IS JSON AS valid FROM t$$),
    (16, true, $$SELECT JSON_ARRAY(rel RETURNING jsonb) FROM t$$),
    (16, true, $$SELECT JSON_ARRAYAGG(rel RETURNING jsonb) FROM t$$),
    (17, false, $$SELECT JSON_VALUE(doc, '$.n[0]' RETURNING int DEFAULT 0 ON ERROR), count(*) FROM t GROUP BY 1$$),
    (17, false, $$SELECT id, j.* FROM t, JSON_TABLE(doc, '$' COLUMNS (at text, NESTED '$.n[*]' COLUMNS (n int PATH '$'))) j$$),
    (17, true, $$SELECT JSON_VALUE(doc, '$.at' RETURNING timestamptz), count(*) FROM t GROUP BY 1$$),
    (17, true, $$SELECT j.* FROM t, JSON_TABLE(doc, '$' COLUMNS (at date)) j$$),
    (17, true, $$SELECT j.* FROM t, JSON_TABLE(doc, '$' COLUMNS (NESTED '$.n.time_tz()' COLUMNS (n text PATH '$'))) j$$);
DELETE FROM cases WHERE since > current_setting('server_version_num')::int / 10000;

SELECT query FROM cases
WHERE (define('r' || name, query) = 'full' OR EXISTS (SELECT FROM rollup.explain(query) WHERE reason LIKE 'it is run again%')) <> is_rerun;
INSERT INTO t SELECT id + 4, k, at, doc, word FROM t;
DELETE FROM t WHERE id = 2;
SELECT * FROM settle() WHERE (live, stored) <> ('right', 'right');

\i test/support/rewrite.sql
SET TimeZone = 'Asia/Shanghai';
SELECT answer.* FROM cases, answer(cases.query) WHERE answered_from ~ ', not ';
