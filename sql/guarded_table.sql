\i test/support/regress.sql

CREATE TABLE usage (customer int, units int);
INSERT INTO usage VALUES (1, 10), (2, 20);
SELECT define('totals', 'SELECT customer, sum(units) FROM usage GROUP BY 1');

-- The columns are the query's.
ALTER TABLE totals ADD COLUMN note text;
ALTER TABLE totals DROP COLUMN sum;
SELECT column_name, role FROM rollup.measures ORDER BY 1;

-- So are the rows: a user's trigger can neither skip a write nor change it.
CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP <> 'UPDATE' THEN RETURN NULL; END IF;
    NEW.sum := 0;
    RETURN NEW;
END $$;
CREATE TRIGGER meddle BEFORE INSERT OR UPDATE OR DELETE ON totals FOR EACH ROW EXECUTE FUNCTION meddle();
INSERT INTO usage VALUES (1, 1), (3, 30);
DELETE FROM usage WHERE customer = 2;
SELECT * FROM settle();
TRUNCATE usage;
INSERT INTO usage VALUES (1, 1), (4, 40);
SELECT * FROM settle();
