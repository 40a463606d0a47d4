-- A table that joins or leaves a source costs its own rows, whatever the query does with them.
\i test/support/regress.sql
SET client_min_messages = warning;
CREATE TABLE meters (id int PRIMARY KEY, site text);
INSERT INTO meters VALUES (0, 'north'), (1, 'south'), (2, 'south');
CREATE TABLE readings (month int, meter int, kwh numeric, note text) PARTITION BY RANGE (month);
CREATE TABLE m1 PARTITION OF readings FOR VALUES FROM (1) TO (2);
CREATE TABLE m2 PARTITION OF readings FOR VALUES FROM (2) TO (3) PARTITION BY LIST (meter);
CREATE TABLE m2_0 PARTITION OF m2 FOR VALUES IN (0);
CREATE TABLE m2_rest PARTITION OF m2 DEFAULT;
CREATE TABLE m3 PARTITION OF readings FOR VALUES FROM (3) TO (4);
CREATE TABLE bulk PARTITION OF readings FOR VALUES FROM (10) TO (99);
INSERT INTO readings SELECT 1 + i % 3, i % 2, i FROM generate_series(1, 30) i;
INSERT INTO readings SELECT 10 + i % 5, i % 3, 1 FROM generate_series(1, 5000) i;
-- Stored out of line, where DROP TABLE removes it before the row.
ALTER TABLE m3 ALTER note SET STORAGE external;
UPDATE m3 SET note = repeat('long', 2000);
SELECT define('monthly', 'SELECT month, sum(kwh), count(*) FROM readings GROUP BY 1'),
       define('sites', 'SELECT site, sum(kwh), sum(length(note)) AS notes FROM readings JOIN meters ON id = meter GROUP BY 1'),
       define('second', 'SELECT meter, sum(kwh) FROM m2 GROUP BY 1');

-- What a statement and the refreshes after it read of the large partition, and how they went.
CREATE FUNCTION after(statement text, OUT read bigint, OUT methods text, OUT wrong text) LANGUAGE plpgsql AS $$
BEGIN
    read := reads(statement, 'bulk');
    SELECT string_agg(difference(name || '_live', query), ', ') INTO wrong FROM definitions;
    read := read + reads('CREATE TEMP TABLE done AS
                          SELECT name, method FROM definitions, rollup.refresh(name, ''incremental'')', 'bulk');
    SELECT string_agg(method, ' ' ORDER BY name) INTO methods FROM done;
    SELECT concat(wrong, string_agg(difference(name, query), ', ')) INTO wrong FROM definitions;
    DROP TABLE done;
END $$;

SELECT * FROM after('CREATE TABLE m4 PARTITION OF readings FOR VALUES FROM (4) TO (5)');
SELECT * FROM after('INSERT INTO m4 VALUES (4, 1, 4); UPDATE readings SET month = 4 WHERE month = 1 AND kwh < 10');
SELECT * FROM after('TRUNCATE m2_0');
SELECT * FROM after('INSERT INTO m3 VALUES (3, 2, 7); DROP TABLE m3');

-- A whole branch, which is also a source itself, and takes writes while it is away.
SELECT * FROM after('ALTER TABLE readings DETACH PARTITION m2');
SELECT * FROM after('INSERT INTO m2 VALUES (2, 0, 100)');
SELECT * FROM after('ALTER TABLE readings ATTACH PARTITION m2 FOR VALUES FROM (2) TO (3); DELETE FROM m2 WHERE kwh = 1');

-- Another column order, a dropped column, and rows from the same transaction.
CREATE TABLE m5 (gone int, note text, kwh numeric, meter int, month int);
ALTER TABLE m5 DROP gone;
SELECT * FROM after($$ INSERT INTO m5 VALUES ('n', 5.5, 2, 5);
    ALTER TABLE readings ATTACH PARTITION m5 FOR VALUES FROM (5) TO (6); UPDATE m5 SET kwh = 6 $$);

ALTER TABLE readings DETACH PARTITION m5 CONCURRENTLY;
SELECT * FROM after('UPDATE m5 SET kwh = 7');
SELECT count(*) AS triggers_left FROM pg_trigger WHERE tgrelid = 'm5'::regclass;

BEGIN;
DROP TABLE m1, m4;
ROLLBACK;
SELECT * FROM after('DROP TABLE m1, m4, m2_rest');

-- A later trigger of the same TRUNCATE still finds the rows. What it writes is lost with them, and it cannot refresh.
CREATE FUNCTION late_write() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN INSERT INTO m2_0 VALUES (2, 0, 9); RETURN NULL; END $$;
CREATE TRIGGER very_late BEFORE TRUNCATE ON m2_0 EXECUTE FUNCTION late_write();
SELECT methods, wrong FROM after('TRUNCATE m2_0');
CREATE OR REPLACE FUNCTION late_write() RETURNS trigger LANGUAGE plpgsql
AS $$ BEGIN PERFORM rollup.refresh('monthly'); RETURN NULL; END $$;
INSERT INTO m2_0 VALUES (2, 0, 9);
SELECT methods, wrong FROM after('SELECT');
TRUNCATE m2_0;
DROP TRIGGER very_late ON m2_0;

-- A partition that goes with its schema cannot be read first, and a truncated source need not be.
CREATE SCHEMA archive;
ALTER TABLE m2_0 SET SCHEMA archive;
SELECT methods, wrong FROM after('DROP SCHEMA archive CASCADE');
SELECT * FROM after('TRUNCATE readings');

-- Rows that would overflow the log are not captured, and the rollups that share it are rebuilt.
SET rollup.max_backlog = '1MB';
SELECT methods, wrong FROM after('INSERT INTO bulk SELECT 10, 1, 1 FROM generate_series(1, 80000); ANALYZE bulk');
SELECT methods, wrong FROM after('DROP TABLE bulk');
RESET rollup.max_backlog;

-- With inheritance, a table counts once however many ways lead to it.
DROP TABLE readings CASCADE;
DELETE FROM definitions;
CREATE TABLE animals (legs int);
CREATE TABLE pets () INHERITS (animals);
CREATE TABLE birds () INHERITS (animals);
CREATE TABLE parrots (legs int, words int);
INSERT INTO parrots VALUES (2, 50);
INSERT INTO pets VALUES (4);
SELECT define('legs', 'SELECT sum(legs) FROM animals'), define('own_legs', 'SELECT sum(legs) FROM ONLY animals');
SELECT methods, wrong FROM after('ALTER TABLE parrots INHERIT pets, INHERIT birds');
SELECT methods, wrong FROM after('ALTER TABLE parrots NO INHERIT pets');
SELECT methods, wrong FROM after('ALTER TABLE parrots NO INHERIT birds, INHERIT pets, ADD age float8 DEFAULT random()');
SELECT methods, wrong FROM after('ALTER TABLE pets NO INHERIT animals');
SELECT methods, wrong FROM after('ALTER TABLE pets INHERIT animals');
SELECT methods, wrong FROM after('DROP TABLE pets CASCADE');

-- DDL that fires no event trigger, like that of some extensions, is still noticed.
CREATE TABLE fish (legs int);
INSERT INTO fish VALUES (1);
ALTER EVENT TRIGGER rollup_ddl_start DISABLE;
ALTER EVENT TRIGGER _rollup_ddl_end DISABLE;
ALTER TABLE fish INHERIT animals;
SELECT methods, wrong FROM after('SELECT');
DROP TABLE fish;
SELECT methods, wrong FROM after('SELECT');
ALTER EVENT TRIGGER rollup_ddl_start ENABLE ALWAYS;
ALTER EVENT TRIGGER _rollup_ddl_end ENABLE ALWAYS;

CREATE TABLE more_legs () INHERITS (legs);
CREATE TABLE all_legs (sum bigint) PARTITION BY LIST (sum);
ALTER TABLE all_legs ATTACH PARTITION legs DEFAULT;
