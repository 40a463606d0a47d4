-- The advisor names each index that a refresh lacks, to those who may know of the rollup.
\i test/support/regress.sql

CREATE TABLE "Odd ""name""; CREATE INDEX ON public.sites (" ("a)'b" int, at timestamptz, ms int);
CREATE VIEW requests AS SELECT "a)'b" AS site, at, ms FROM "Odd ""name""; CREATE INDEX ON public.sites (";
CREATE TABLE sites (id int, owner text);
CREATE TABLE old_sites () INHERITS (sites);
INSERT INTO requests SELECT n % 500, '2026-01-01', n FROM generate_series(1, 5000) n;
INSERT INTO sites SELECT n, 'owner ' || n FROM generate_series(0, 499) n;
ANALYZE;
\pset format unaligned

SELECT define('sums', 'SELECT site, sum(ms) FROM requests GROUP BY 1');
SELECT count(*) FROM rollup.advise();

SELECT define('medians', $$SELECT site, mode() WITHIN GROUP (ORDER BY ms), max(ms) FROM requests GROUP BY 1$$),
       define('by_owner', 'SELECT owner, count(*) FROM requests JOIN sites ON id = site GROUP BY 1'),
       define('recent', $$SELECT count(*) FROM requests WHERE at > now() - interval '1 day'$$),
       define('tagged', $$SELECT owner || ') secret''s', mode() WITHIN GROUP (ORDER BY id) FROM ONLY sites GROUP BY 1$$);
CREATE VIEW advice AS SELECT * FROM rollup.advise() WHERE kind = 'missing_index' ORDER BY name::text, fix COLLATE "C";
BEGIN READ ONLY;
SELECT name, reason, fix FROM advice;
COMMIT;

-- A stranger learns nothing, a reader of one rollup learns of that one, and a monitor sees no expression.
CREATE ROLE regress_stranger;
CREATE ROLE regress_monitor IN ROLE pg_monitor;
GRANT SELECT ON advice TO PUBLIC;
SET ROLE regress_stranger;
SELECT (SELECT count(*) FROM rollup.advise()) AS findings, (SELECT count(*) FROM rollup.savings) AS rollups,
       (SELECT count(*) FROM rollup.savings_of('sums')) AS by_name;
RESET ROLE;
GRANT SELECT ON recent_live TO regress_stranger;
SET ROLE regress_stranger;
SELECT name FROM advice UNION ALL SELECT name FROM rollup.savings;
SET ROLE regress_monitor;
SELECT name, reason FROM advice;
RESET ROLE;
DROP OWNED BY regress_stranger;
DROP ROLE regress_stranger, regress_monitor;

-- The fixes help.
DELETE FROM requests WHERE ms = 1;
SELECT reads($$SELECT rollup.refresh('medians', 'incremental')$$, 'Odd%') > 4000 AS scans;
\set ECHO none
SELECT fix FROM advice \gexec
\set ECHO all
SELECT count(*) FROM advice;
DELETE FROM requests WHERE ms = 2;
SELECT reads($$SELECT rollup.refresh('medians', 'incremental')$$, 'Odd%') > 4000 AS scans;

-- Of two indexes that begin alike, the longer is enough.
CREATE TABLE calls (site int, kind int, ms int);
SELECT define('two_grains', $$SELECT site, mode() WITHIN GROUP (ORDER BY ms) FROM calls GROUP BY site, kind
                              UNION ALL SELECT site, mode() WITHIN GROUP (ORDER BY kind) FROM calls GROUP BY site$$);
SELECT fix FROM advice;
