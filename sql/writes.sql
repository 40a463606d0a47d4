-- Every kind of write is captured.
\i test/support/regress.sql

CREATE TABLE customers (id int PRIMARY KEY);
INSERT INTO customers SELECT generate_series(1, 5);
CREATE TABLE usage (
    id int PRIMARY KEY,
    customer int REFERENCES customers ON DELETE CASCADE ON UPDATE SET NULL,
    units int,
    doubled int GENERATED ALWAYS AS (units * 2) STORED,
    note text
);
SELECT define('totals', 'SELECT customer, count(*), sum(units), sum(doubled) AS doubled FROM usage GROUP BY 1');

COPY usage (id, customer, units) FROM stdin;
1	1	10
2	1	\N
3	2	30
4	3	40
\.
SELECT * FROM settle();

INSERT INTO usage VALUES (1, 1, 1), (5, 4, 50) ON CONFLICT (id) DO UPDATE SET units = usage.units + excluded.units;
INSERT INTO usage VALUES (1, 5, 99) ON CONFLICT DO NOTHING;
SELECT * FROM settle();

MERGE INTO usage USING (VALUES (2), (3), (6)) AS v (id) ON usage.id = v.id
WHEN MATCHED AND units IS NULL THEN DELETE
WHEN MATCHED THEN UPDATE SET customer = 1
WHEN NOT MATCHED THEN INSERT VALUES (v.id, 5, 60);
SELECT * FROM settle();

WITH gone AS (DELETE FROM usage WHERE id = 6 RETURNING *), changed AS (UPDATE usage SET units = 41 WHERE id = 4)
INSERT INTO usage SELECT 7, 2, units FROM gone;
SELECT * FROM settle();

DELETE FROM customers WHERE id = 3;
UPDATE customers SET id = 40 WHERE id = 4;
SELECT * FROM settle();
TABLE totals ORDER BY 1;

-- An update of nothing that the query reads is not even recorded.
UPDATE usage SET note = 'seen', units = units;
SELECT pending_changes FROM rollup.status;

-- Users' triggers change a row, skip one and write another.
CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_WHEN = 'BEFORE' THEN
        NEW.units := abs(NEW.units);
        RETURN CASE WHEN NEW.units > 0 THEN NEW END;
    END IF;
    UPDATE usage SET units = units + 1000 WHERE id = NEW.id;
    RETURN NULL;
END $$;
CREATE TRIGGER "!first" AFTER INSERT ON usage FOR EACH ROW EXECUTE FUNCTION meddle();
CREATE TRIGGER tidy BEFORE INSERT ON usage FOR EACH ROW EXECUTE FUNCTION meddle();
INSERT INTO usage VALUES (8, 5, -8), (9, 5, 0);
DROP FUNCTION meddle CASCADE;
SELECT * FROM settle();
SELECT * FROM totals WHERE customer = 5;

BEGIN;
INSERT INTO usage VALUES (10, 1, 1);
SAVEPOINT a;
INSERT INTO usage VALUES (11, 1, 2);
SAVEPOINT b;
INSERT INTO usage VALUES (12, 1, 4);
RELEASE b;
ROLLBACK TO a;
INSERT INTO usage VALUES (13, 1, 8), (13, 1, 16);
ROLLBACK TO a;
DO $$
BEGIN
    FOR n IN 14..17 LOOP
        BEGIN
            INSERT INTO usage VALUES (n, 2, 1);
            PERFORM 1 / (n % 2);
        EXCEPTION WHEN division_by_zero THEN
        END;
    END LOOP;
END $$;
COMMIT;
SELECT pending_changes FROM rollup.status;
SELECT * FROM settle();

DO $$
BEGIN
    INSERT INTO usage VALUES (18, 1, 1);
    COMMIT;
    INSERT INTO usage VALUES (19, 1, 1);
    ROLLBACK;
END $$;
SET session_replication_role = replica;
INSERT INTO usage VALUES (20, 2, 1);
RESET session_replication_role;
CREATE VIEW small_usage AS SELECT * FROM usage WHERE units < 5;
UPDATE small_usage SET customer = 5;
SELECT * FROM settle();

-- More rows than one batch holds.
INSERT INTO usage SELECT n, 1 + n % 2, n FROM generate_series(100, 20099) n;
SELECT pending_changes FROM rollup.status;
SELECT * FROM settle();

BEGIN;
INSERT INTO usage VALUES (21, 1, 1);
TRUNCATE usage;
INSERT INTO usage VALUES (22, 2, 2);
COMMIT;
SELECT * FROM settle();
TABLE totals;

-- Values stored out of line are gone from the source by the time of the refresh.
CREATE TABLE documents (body text, tags text[]);
ALTER TABLE documents ALTER body SET STORAGE EXTERNAL;
INSERT INTO documents VALUES (repeat('a', 100000), '{x,y}'), (repeat('b', 200000), '{{x},{NULL}}'), ('c', NULL);
SELECT define('sizes', 'SELECT tags, sum(length(body)) FROM documents GROUP BY 1');
DELETE FROM documents WHERE body LIKE 'a%';
UPDATE documents SET tags = '[0:0]={z}' WHERE body LIKE 'b%';
VACUUM FULL documents;
SELECT * FROM settle('sizes');
TABLE sizes ORDER BY 1;

-- Partitions: a direct write, a row that moves, and a partition whose columns are in another order.
CREATE TABLE events (day int, units int) PARTITION BY LIST (day);
CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
CREATE TABLE events_2 (units int, day int);
ALTER TABLE events ATTACH PARTITION events_2 FOR VALUES IN (2);
SELECT define('daily', 'SELECT day, sum(units) FROM events GROUP BY 1');
INSERT INTO events VALUES (1, 10), (1, 20);
INSERT INTO events_2 (day, units) VALUES (2, 5);
UPDATE events SET day = 2 WHERE units = 20;
SELECT * FROM settle('daily');
TABLE daily ORDER BY 1;
TRUNCATE events_1;
SELECT live, stored FROM settle('daily');
TABLE daily;
