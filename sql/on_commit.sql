\i test/support/regress.sql

CREATE TABLE usage (customer int, units int);
CREATE TABLE customers (customer int PRIMARY KEY, region text);
INSERT INTO customers VALUES (1, 'north'), (2, 'south');
SELECT rollup.create('totals', 'SELECT customer, sum(units) AS units FROM usage GROUP BY 1', 'on_commit');
SELECT rollup.create('regions', 'SELECT region, sum(units) FROM totals JOIN customers USING (customer) GROUP BY 1',
                     'on_commit');
SELECT rollup.create('calls', 'SELECT count(*) FROM usage', ' ON_COMMIT ');
CREATE VIEW verdict AS
SELECT (SELECT sum(sum) FROM regions) AS units,
       coalesce(difference('regions', 'SELECT region, sum(units) FROM usage JOIN customers USING (customer) GROUP BY 1'),
                difference('calls', 'SELECT count(*) FROM usage'), 'right') AS stored;

-- The tables move at the commit, and not before.
BEGIN;
INSERT INTO usage VALUES (1, 1), (2, 2);
TABLE verdict;
COMMIT;
TABLE verdict;

-- Both sides of the join at once.
BEGIN;
INSERT INTO usage VALUES (3, 4);
INSERT INTO customers VALUES (3, 'west');
UPDATE customers SET region = 'west' WHERE customer = 1;
COMMIT;
TABLE verdict;

-- The first write is rolled back, and a later one is kept.
BEGIN;
SAVEPOINT attempt;
INSERT INTO usage VALUES (1, 1000);
ROLLBACK TO attempt;
INSERT INTO usage VALUES (1, 10);
COMMIT;
TABLE verdict;

-- A refresh that is rolled back does not count, nor does one that more writes follow.
BEGIN;
INSERT INTO usage VALUES (1, 10);
SAVEPOINT attempt;
SELECT method FROM rollup.refresh('regions', 'incremental');
ROLLBACK TO attempt;
COMMIT;
TABLE verdict;
BEGIN;
INSERT INTO usage VALUES (1, 10);
SELECT method FROM rollup.refresh('regions', 'incremental');
INSERT INTO usage VALUES (2, 10);
COMMIT;
TABLE verdict;

DO $$
BEGIN
    FOR round IN 1..2 LOOP
        INSERT INTO usage VALUES (1, 100);
        COMMIT;
        RAISE NOTICE '%', (SELECT v FROM verdict v);
    END LOOP;
    INSERT INTO usage VALUES (1, 100);
    ROLLBACK;
END $$;
TABLE verdict;

-- A deferred trigger writes while the transaction is already committing.
CREATE TABLE inbox (units int);
CREATE FUNCTION deliver() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN INSERT INTO usage VALUES (2, NEW.units); RETURN NULL; END $$;
CREATE CONSTRAINT TRIGGER deliver AFTER INSERT ON inbox INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION deliver();
INSERT INTO inbox VALUES (1000);
TABLE verdict;

TRUNCATE usage;
TABLE verdict;
COPY usage FROM STDIN;
1	5
\.
TABLE verdict;

-- A write that the query cannot digest does not commit.
SELECT rollup.create('inverse', 'SELECT sum(10 / units) FROM usage', 'on_commit');
INSERT INTO usage VALUES (1, 0);
SELECT (SELECT count(*) FROM usage) AS written, * FROM verdict;

-- Writers leave a paused rollup alone, and need nothing of one that they drop.
SELECT rollup.alter('calls', paused => true);
BEGIN;
INSERT INTO usage VALUES (1, 0);
SELECT rollup.drop('inverse');
COMMIT;
SELECT name, state FROM rollup.status ORDER BY name::text;
