# A reader keeps its answer while writers and refreshes move on.

setup
{
    CREATE TABLE usage (customer int, units int);
    INSERT INTO usage VALUES (1, 1);
    SELECT rollup.create('totals', 'SELECT customer, sum(units) FROM usage GROUP BY 1', 'manual');
}
teardown { SELECT rollup.drop(to_regclass('totals')); DROP TABLE usage; }

session reader
step begin  { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step read
{
    SELECT (SELECT sum FROM totals) AS stored, (SELECT sum FROM totals_live) AS live, sum(units) AS query FROM usage;
}
step own    { INSERT INTO usage VALUES (1, 1000); }
step start  { SELECT 1 AS started; }
step median { SELECT (TABLE medians_live) AS live, percentile_disc(0.5) WITHIN GROUP (ORDER BY units) FROM usage; }
step commit { COMMIT; }

session writer
step write   { INSERT INTO usage VALUES (1, 10); }
step refresh { SELECT method FROM rollup.refresh('totals', 'incremental'); }
step rebuild { SELECT method FROM rollup.refresh('totals', 'full'); }
step create
{
    SELECT rollup.create('medians', 'SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY units) FROM usage', 'manual');
}
step drop    { SELECT rollup.drop('medians'); }

permutation write begin read write refresh read own read commit read
permutation write begin read write rebuild read commit read

# A recompute reads the source under the reader's snapshot too.
permutation create write begin start write write median commit median drop

# The snapshot is older than the rollup.
permutation begin start write write create median commit median drop
