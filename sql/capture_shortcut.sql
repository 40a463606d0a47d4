-- A statement's rows are captured as it writes them, and each once.
\i test/support/regress.sql

CREATE TABLE events (day int, units int) PARTITION BY LIST (day);
CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
CREATE TABLE events_2 (units int, day int);
ALTER TABLE events ATTACH PARTITION events_2 FOR VALUES IN (2);
SELECT define('daily', 'SELECT day, sum(units) FROM events GROUP BY 1');
CREATE FUNCTION fires(statement text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT json) ' || statement INTO plan;
    RETURN plan @? '$[0].Triggers[*] ? (@."Trigger Name" == "rollup_capture")';
END $$;

-- The trigger is left with the first row that is routed to each partition.
SELECT statement, fires(statement) FROM unnest(ARRAY[
    'INSERT INTO events_1 VALUES (1, 1), (1, 2)', 'INSERT INTO events VALUES (2, 4)', 'UPDATE events SET units = units * 10',
    'DELETE FROM events WHERE units = 10']) statement;
SELECT * FROM settle();

-- So the others are never queued, nor is a row of COPY. A long value is, to be captured as it was compressed.
CREATE TABLE notes (n int, body text);
SELECT define('lengths', 'SELECT sum(n) AS n, sum(length(body)) FROM notes');
SET track_functions = 'all';
BEGIN;
CREATE VIEW fired AS SELECT coalesce(pg_stat_get_xact_function_calls('rollup.capture'::regproc), 0) AS fired;
WITH more AS (INSERT INTO events SELECT 1, generate_series(1, 50)) INSERT INTO events SELECT 2, generate_series(1, 50);
TABLE fired;
COPY events FROM stdin WHERE units > 1;
1	1
1	2
2	3
1	4
2	5
1	6
\.
TABLE fired;
COPY notes FROM stdin;
1	a
2	b
3	\N
\.
TABLE fired;
INSERT INTO notes VALUES (4, repeat('long', 100000));
TABLE fired;
SELECT pg_column_size(batch) < 10000 AS is_compressed FROM rollup.log ORDER BY writer DESC, number DESC LIMIT 1;
SELECT * FROM settle();
COMMIT;
RESET track_functions;
SELECT rollup.drop('lengths');

-- Rows that trade partitions, also where a user's trigger wants transition tables.
CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM FROM events; RETURN NEW; END';
UPDATE events SET day = 3 - day;
CREATE TRIGGER moved AFTER UPDATE ON events REFERENCING OLD TABLE went NEW TABLE came EXECUTE FUNCTION nothing();
UPDATE events SET day = 3 - day, units = units + 1;
SELECT pending_changes FROM rollup.status;
SELECT * FROM settle();

-- The queries of a user's trigger do not cut the batch short.
CREATE TRIGGER each_row BEFORE INSERT ON events_1 FOR EACH ROW EXECUTE FUNCTION nothing();
INSERT INTO events_1 SELECT 1, generate_series(1, 100);
SELECT changes FROM rollup.log ORDER BY writer DESC, number DESC LIMIT 1;
SELECT * FROM settle();

-- A statement that failed halfway is no longer under way.
BEGIN;
SAVEPOINT a;
INSERT INTO events_2 SELECT 1 / n, 2 FROM generate_series(-2, 2) n;
ROLLBACK TO a;
SELECT * FROM settle();
COMMIT;

-- A trigger of a user's own by that name fires as ever.
CREATE TABLE other (n int);
CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE 'row %', NEW.n; RETURN NULL; END $$;
CREATE TRIGGER rollup_capture AFTER INSERT ON other FOR EACH ROW EXECUTE FUNCTION tell();
INSERT INTO other VALUES (1), (2);

-- A writer needs no right on the extension's schema.
CREATE ROLE regress_writer;
GRANT INSERT ON events_2 TO regress_writer;
BEGIN;
REVOKE USAGE ON SCHEMA rollup FROM PUBLIC;
ALTER TABLE events_2 SET (fillfactor = 90);
SET LOCAL ROLE regress_writer;
INSERT INTO events_2 VALUES (1, 2);
RESET ROLE;
SELECT * FROM settle();
ROLLBACK;
DROP OWNED BY regress_writer;
DROP ROLE regress_writer;

-- Without the shortcut the trigger does the same.
SET rollup.capture_shortcut = off;
CREATE TABLE plain (n int);
SELECT define('plain_total', 'SELECT sum(n) FROM plain');
INSERT INTO plain VALUES (1), (2);
UPDATE plain SET n = 5 WHERE n = 1;
SELECT * FROM settle('plain_total');
