-- Names, queries and options are taken as people type them.
\i test/support/regress.sql

CREATE SCHEMA "Odd. Schema";
CREATE TABLE "Odd. Schema"."it's ""used""" ("select" text, "{0} %s" int, _sign int, _row_id int, _c0 int, a1 int);
CREATE TABLE usage (customer int, units int);
INSERT INTO usage VALUES (1, 10);

SELECT rollup.create(' Folded ', 'SELECT count(*) FROM usage;', ' MANUAL ', ' Trigger ');
SELECT rollup.create('"Kept As Is"', E'\n\tselect COUNT(*) from USAGE -- all of it', 'Manual');
SELECT rollup.create('"Odd. Schema" . größe', '(SELECT count(*) FROM usage) ; /* done */ ;', 'manual');
SELECT rollup.create(repeat('n', 58), 'TABLE usage', 'manual');
SELECT rollup.create(repeat('n', 57) || 'm', 'TABLE usage', 'manual');
SELECT rollup.alter('folded', refresh => ' 15 Minutes ', paused => true);
SELECT name::text, refresh, capture, strategy FROM rollup.status ORDER BY 1;
INSERT INTO usage VALUES (2, 20);
SELECT method FROM rollup.refresh('folded', ' Incremental ');
SELECT (TABLE folded), (TABLE "Kept As Is_live"), (TABLE "Odd. Schema".größe_live);

-- Names and constants that generated SQL could mistake for its own.
SELECT define('awkward', $$
    SELECT "select" || E'\n''{x}\\' AS "a ""b""", _c0 AS _o1, sum("{0} %s") AS "{column}", sum(_sign) AS _sign,
           max(_row_id) AS _row_id, count(*) FILTER (WHERE "select" <> '{all}') AS _keep, min(a1) AS old
    FROM "Odd. Schema"."it's ""used""" AS source GROUP BY 1, 2 $$);
SELECT define('ordered', 'SELECT customer, sum(units) FROM usage GROUP BY customer ORDER BY 2 DESC');
SELECT define('unnamed', $$ SELECT customer + 1, 'text' AS label, NULL AS nothing FROM usage GROUP BY 1 $$);
SELECT define('no_columns', 'SELECT FROM usage');
INSERT INTO "Odd. Schema"."it's ""used""" VALUES ('{all}', 1, -1, 3, 4, 5), ('b', 2, 7, 8, 9, 10);
INSERT INTO usage VALUES (3, 30);
SELECT * FROM settle();
SELECT method, rows_written FROM rollup.refresh('awkward', 'full');
SELECT count(*) AS problems FROM rollup.verify('awkward');

SET client_min_messages = warning;
DROP SCHEMA "Odd. Schema" CASCADE;
