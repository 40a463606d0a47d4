# Dropping a rollup fails no writer, whichever comes first.

setup
{
    CREATE TABLE usage (customer int, units int);
    INSERT INTO usage VALUES (1, 1);
    SELECT rollup.create('totals', 'SELECT customer, sum(units) FROM usage GROUP BY 1', 'manual');
}
teardown { SELECT rollup.drop(to_regclass('totals')); DROP TABLE usage; }

session writer
step begin  { BEGIN; }
step write  { INSERT INTO usage VALUES (1, 10); }
step commit { COMMIT; }

session dropper
step open     { BEGIN; }
step drop     { SELECT rollup.drop('totals'); }
step end      { COMMIT; }
step rollback { ROLLBACK; }
step other    { SELECT rollup.create('calls', 'SELECT count(*) FROM usage', 'manual'); }
step count    { TABLE calls_live; }
step tidy     { SELECT rollup.drop('calls'); }
step read     { SELECT (SELECT sum FROM totals) AS stored, (SELECT sum FROM totals_live) AS live; }
step source   { SELECT sum(units), to_regclass('totals') FROM usage; }

session refresher
step hold    { BEGIN; SELECT method FROM rollup.refresh('totals', 'incremental'); }
step release { COMMIT; }

permutation begin write drop write commit source
permutation write open drop write end source
permutation open drop write rollback read

# The trigger stays for another rollup, and the writer still has the dropped one in its cache.
permutation other write open drop write end count tidy
permutation other begin write drop write commit count tidy

permutation write hold drop release source
