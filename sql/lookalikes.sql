-- Two rollups whose statements have the same text share no plan.
\i test/support/regress.sql

CREATE TABLE t (a int, b int, c int);
SELECT define('by_' || other, format('SELECT b, count(*) FROM t GROUP BY 1 UNION ALL SELECT %s, count(*) FROM t GROUP BY 1', other))
FROM unnest('{a,c}'::text[]) other;
INSERT INTO t VALUES (1, 2, 3);
SELECT * FROM settle();

-- Nor do two that differ only in a setting by which the planner folds a constant.
SET bytea_output = 'escape';
SELECT FROM rollup.create('escaped', $$ SELECT a, 'x'::bytea::text AS shown FROM t $$, 'manual');
RESET bytea_output;
SELECT FROM rollup.create('in_hex', $$ SELECT a, 'x'::bytea::text AS shown FROM t $$, 'manual');
INSERT INTO t VALUES (2, 2, 3);
SELECT * FROM escaped_live FULL JOIN in_hex_live USING (a) ORDER BY a;
