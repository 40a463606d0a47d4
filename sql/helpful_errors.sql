-- Errors name what the user knows, and say what to do.
\i test/support/regress.sql

CREATE TABLE t (n int);
CREATE VIEW shown AS TABLE t;
SELECT define('copies', 'TABLE shown');

-- A plain DROP names the rollup, and no hidden view.
DROP TABLE copies;
DROP VIEW copies_live;
DROP VIEW shown;

-- A name that a function's body leaves unqualified.
CREATE FUNCTION rows_of_t(int) RETURNS bigint IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM t); END';
INSERT INTO t VALUES (1);
SELECT rollup.create('counted', 'SELECT rows_of_t(n) FROM t', 'manual');

-- A definition from a later version is refused, and fails no write.
SELECT format('rollup_data.r%s_definition', 'copies'::regclass::oid) AS definition \gset
SELECT replace(pg_get_viewdef(:'definition'), '{format,2}', '{format,3}') AS newer \gset
CREATE OR REPLACE VIEW :definition AS :newer
INSERT INTO t VALUES (2);
SELECT rollup.refresh('copies');
