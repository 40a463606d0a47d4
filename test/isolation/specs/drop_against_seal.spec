# drop_unless_sealed waits for a seal that is being made, and then goes by whether it was committed.

setup
{
    CREATE TABLE usage (customer int, units int);
    INSERT INTO usage VALUES (1, 1);
    SELECT rollup.create('totals', 'SELECT customer, sum(units) FROM usage GROUP BY 1', 'manual');
}
teardown { SELECT rollup.drop(to_regclass('totals')); DROP TABLE usage; }

session sealer
step seal     { BEGIN; SELECT rollup.seal('totals', 'true'); }
step commit   { COMMIT; }
step rollback { ROLLBACK; }

session dropper
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM usage; }
step drop     { SELECT rollup.drop_unless_sealed('totals'); }
step end      { COMMIT; }
step look     { SELECT to_regclass('totals'); }

permutation seal drop commit look
permutation seal drop rollback look
permutation snapshot seal commit drop end look
