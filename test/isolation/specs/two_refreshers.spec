# Refreshes of one rollup take turns, and each change is applied once.

setup
{
    CREATE TABLE usage (customer int, units int);
    INSERT INTO usage VALUES (1, 1);
    SELECT rollup.create('totals', 'SELECT customer, sum(units) FROM usage GROUP BY 1', 'manual');
}
teardown { SELECT rollup.drop(to_regclass('totals')); DROP TABLE usage; }

session first
step write    { INSERT INTO usage VALUES (1, 10); }
step hold     { BEGIN; SELECT method, changes FROM rollup.refresh('totals', 'incremental'); }
step commit   { COMMIT; }
step rollback { ROLLBACK; }

session second
step refresh { SELECT method, changes FROM rollup.refresh('totals', 'incremental'); }
step rebuild { SELECT method, changes FROM rollup.refresh('totals', 'full'); }
step read    { SELECT (SELECT sum FROM totals) AS stored, (SELECT sum FROM totals_live) AS live; }

session writer
step meanwhile { INSERT INTO usage VALUES (1, 100); }

permutation write hold refresh commit read
permutation write hold refresh rollback read

# The one that waits takes its snapshot afterwards.
permutation write hold refresh meanwhile commit read
permutation write hold rebuild meanwhile commit read
