-- Inside a writing statement, rows have changed that capture has not yet been told of.
\i test/support/regress.sql

CREATE TABLE customers (id int PRIMARY KEY);
CREATE TABLE usage (customer int, units int);
SELECT define('total', 'SELECT sum(units) FROM usage');

CREATE FUNCTION compare() RETURNS text LANGUAGE sql VOLATILE AS $$
    SELECT format('live %s, query %s', (TABLE total_live), (SELECT sum(units) FROM usage)) $$;
INSERT INTO usage VALUES (1, 1), (1, 2), (1, 4) RETURNING compare();

-- Triggers fire in the order of their names, so one of these comes before capture and one after it.
CREATE FUNCTION report() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE NOTICE '%: %', TG_NAME, compare();
    RETURN NEW;
END $$;
CREATE TRIGGER before_row BEFORE UPDATE ON usage FOR EACH ROW EXECUTE FUNCTION report();
CREATE TRIGGER "!first" AFTER UPDATE ON usage FOR EACH ROW EXECUTE FUNCTION report();
CREATE TRIGGER "~last" AFTER UPDATE ON usage FOR EACH ROW EXECUTE FUNCTION report();
CREATE TRIGGER after_statement AFTER UPDATE ON usage EXECUTE FUNCTION report();
UPDATE usage SET units = units * 10 WHERE units < 4;
DROP FUNCTION report CASCADE;

-- A statement does not see its own writes.
INSERT INTO usage SELECT 1, sum FROM total_live, generate_series(1, 2) RETURNING units, (TABLE total_live);

-- A refresh or a create would count such rows twice.
INSERT INTO usage VALUES (1, 1) RETURNING rollup.refresh('total', 'full');
INSERT INTO usage VALUES (1, 1) RETURNING rollup.create('calls', 'SELECT count(*) FROM usage', 'manual');
SELECT * FROM settle();

-- A deferred check waits in the same queue as capture, and is no reason to refuse.
INSERT INTO customers VALUES (1);
ALTER TABLE usage ADD FOREIGN KEY (customer) REFERENCES customers DEFERRABLE INITIALLY DEFERRED;
BEGIN;
INSERT INTO usage VALUES (2, 1000);
SELECT * FROM settle();
SELECT define('calls', 'SELECT count(*) FROM usage');
INSERT INTO customers VALUES (2);
COMMIT;
SELECT * FROM total, calls;

-- A deferred trigger writes as the transaction commits.
CREATE FUNCTION welcome() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO usage VALUES (NEW.id, 5);
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER welcome AFTER INSERT ON customers INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION welcome();
INSERT INTO customers VALUES (3);
SELECT * FROM settle();
