# A move goes on without a rollup that another session drops meanwhile.

setup
{
    CREATE TABLE usage AS SELECT 1 AS customer, 10 AS units;
    CREATE TABLE new_usage AS SELECT 1 AS customer, 20 AS units;
    CREATE TABLE customers AS SELECT 1 AS customer;
    SELECT FROM rollup.create('joined', 'SELECT count(*) FROM usage JOIN customers USING (customer)', 'manual');
    SELECT FROM rollup.create('totals', 'SELECT customer, sum(units) FROM usage GROUP BY 1', 'manual');
}
teardown { SELECT FROM rollup.drop('totals'); DROP TABLE usage, new_usage; }

session dropper
setup       { SET client_min_messages = error; }
step drop   { BEGIN; DROP TABLE customers CASCADE; }
step commit { COMMIT; }

session mover
step move { SELECT FROM rollup.move_source('usage', 'new_usage'); }
step read { TABLE totals; }

permutation drop move commit read
