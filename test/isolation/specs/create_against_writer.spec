# Each write is either in a new rollup's first fill or captured for it, never both and never neither.

setup
{
    CREATE TABLE usage (customer int, units int);
    INSERT INTO usage VALUES (1, 1);
}
teardown { SELECT rollup.drop(to_regclass('totals')); DROP TABLE usage; }

session writer
step open_write { BEGIN; INSERT INTO usage VALUES (1, 10); }
step old_start  { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS started; }
step write      { INSERT INTO usage VALUES (1, 100); }
step commit     { COMMIT; }

session creator
step begin      { BEGIN; }
step begin_old  { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS started; }
step create     { SELECT rollup.create('totals', 'SELECT customer, sum(units) FROM usage GROUP BY 1', 'manual'); }
step end        { COMMIT; }
step other      { SELECT rollup.create('calls', 'SELECT count(*) FROM usage', 'manual'); }
step drop_other { SELECT rollup.drop('calls'); }
step refresh    { SELECT method FROM rollup.refresh('totals', 'incremental'); }
step read       { SELECT (SELECT sum FROM totals) AS stored, (SELECT sum FROM totals_live) AS live; }

permutation open_write create commit read
permutation begin create write end read refresh read

# The source has its trigger already, and the open writer knows only of the other rollup.
permutation other open_write create commit write read drop_other

# The writer's snapshot shows no rollup.
permutation old_start create write commit read

# The creator's snapshot misses a write.
permutation begin_old write create end read refresh read
