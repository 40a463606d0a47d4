# TRUNCATE ignores snapshots. A reader or a refresh must still see all of it or none.

setup
{
    CREATE TABLE usage (customer int, units int);
    INSERT INTO usage VALUES (1, 1);
    SELECT rollup.create('totals', 'SELECT customer, sum(units) FROM usage GROUP BY 1', 'manual');
}
teardown { SELECT rollup.drop(to_regclass('totals')); DROP TABLE usage; }

session truncater
step begin    { BEGIN; }
step truncate { TRUNCATE usage; INSERT INTO usage VALUES (1, 5); }
step commit   { COMMIT; }
step rollback { ROLLBACK; }

session reader
step stored  { SELECT sum FROM totals; }
step live    { SELECT sum AS live, (SELECT sum(units) FROM usage) AS query FROM totals_live; }
step refresh { SELECT method FROM rollup.refresh('totals', 'incremental'); }
step write   { INSERT INTO usage VALUES (1, 10); }
step hold    { BEGIN; SELECT method FROM rollup.refresh('totals', 'incremental'); }
step old     { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS started; }
step end     { COMMIT; }

permutation write begin truncate stored commit live stored refresh stored
permutation write begin truncate refresh commit stored
permutation write begin truncate refresh rollback stored
permutation write hold truncate end live refresh stored

# A live read that began before the commit may not see half of it.
permutation write begin truncate live commit live
permutation write old truncate live end live
