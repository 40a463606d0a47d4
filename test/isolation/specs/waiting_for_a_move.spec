# A call that begins while the rollup's query is being replaced goes on with the new one.

setup
{
    CREATE TABLE usage AS SELECT 1 AS customer, 10 AS units;
    CREATE TABLE new_usage AS SELECT 1 AS customer, 20 AS units;
    SELECT FROM rollup.create('totals', 'SELECT customer, sum(units) FROM usage GROUP BY 1', 'manual');
}
teardown { SELECT FROM rollup.drop('totals'); DROP TABLE usage, new_usage; }

session mover
step move   { BEGIN; SELECT FROM rollup.move_source('usage', 'new_usage'); }
step commit { COMMIT; }

session reader
step wait { SELECT rollup.wait('totals'); }
step seal { SELECT FROM rollup.seal('totals', 'customer = 1'); }
step read { TABLE totals; }

permutation move wait commit read
permutation move seal commit read
