# Writers wait for no other writer and no refresh, and readers for neither. No step here may block.

setup
{
    CREATE TABLE usage (customer int, units int);
    INSERT INTO usage VALUES (1, 1);
    SELECT rollup.create('totals', 'SELECT customer, sum(units) FROM usage GROUP BY 1', 'manual');
}
teardown { SELECT rollup.drop(to_regclass('totals')); DROP TABLE usage; }

session first
step open_write { BEGIN; INSERT INTO usage VALUES (1, 10); }
step commit     { COMMIT; }

session second
step write { UPDATE usage SET units = units + 100 WHERE units % 10 = 1; }

session refresher
step open_refresh { BEGIN; SELECT method FROM rollup.refresh('totals', 'incremental'); }
step open_rebuild { BEGIN; SELECT method FROM rollup.refresh('totals', 'full'); }
step end          { COMMIT; }

session reader
step open_read { BEGIN; SELECT sum FROM totals_live; }
step read      { SELECT (SELECT sum FROM totals) AS stored, (SELECT sum FROM totals_live) AS live; }
step status    { SELECT state, pending_changes FROM rollup.status WHERE name = 'totals'::regclass; }
step close     { COMMIT; }

permutation open_write write open_refresh write read status commit end read
permutation open_read open_write write open_rebuild write read commit end read close
