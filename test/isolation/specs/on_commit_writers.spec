# Writers of on_commit rollups take turns as they commit, in whatever order they wrote, and each sees the other's rows.

setup
{
    CREATE TABLE usage (customer int, units int);
    CREATE TABLE customers (customer int, region text);
    -- A refresh stops here for as long as the gate is shut.
    CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END';
    SELECT FROM rollup.create('calls', 'SELECT count(*) FROM usage', 'on_commit');
    SELECT FROM rollup.create('heads', 'SELECT count(*) FROM customers', 'on_commit');
    SELECT FROM rollup.create('regions', 'SELECT region, sum(units) FROM usage JOIN customers USING (customer) GROUP BY 1',
                              'on_commit');
    CREATE TRIGGER gate AFTER UPDATE ON calls FOR EACH ROW EXECUTE FUNCTION gate();
}
teardown { SET client_min_messages = warning; DROP TABLE usage, customers CASCADE; DROP FUNCTION gate; }

session first
setup                { BEGIN; }
step first_usage     { INSERT INTO usage VALUES (1, 1); }
step first_customer  { INSERT INTO customers VALUES (2, 'south'); }
step first_commit    { COMMIT; }

session second
setup                { BEGIN; }
step second_customer { INSERT INTO customers VALUES (1, 'north'); }
step second_usage    { INSERT INTO usage VALUES (2, 10); }
step second_commit   { COMMIT; }

session keeper
step shut { SELECT FROM pg_advisory_lock(1); }
step open { SELECT FROM pg_advisory_unlock(1); }
step read { SELECT *, (TABLE calls) AS calls, (TABLE heads) AS heads FROM regions ORDER BY region; }

# Each writes one side of the join, and neither can see the other's row until it commits.
permutation first_usage second_customer first_commit second_commit read
permutation first_usage second_customer shut first_commit second_commit(first_commit) open read

# Opposite orders, with both commits under way at once.
permutation first_usage second_customer first_customer second_usage shut first_commit second_commit(first_commit) open read
permutation first_usage second_customer first_customer second_usage shut second_commit first_commit(second_commit) open read
