# A change that was made before a refresh and commits after it belongs to the next refresh.

setup
{
    CREATE TABLE usage (customer int, units int);
    INSERT INTO usage VALUES (1, 1);
    SELECT rollup.create('totals', 'SELECT customer, sum(units) FROM usage GROUP BY 1', 'manual');
}
teardown { SELECT rollup.drop('totals'); DROP TABLE usage; }

session slow
step slow_write    { BEGIN; INSERT INTO usage VALUES (1, 10); }
step slow_commit   { COMMIT; }
step slow_rollback { ROLLBACK; }

session quick
step quick_write { INSERT INTO usage VALUES (1, 100); }
step refresh     { SELECT method, changes FROM rollup.refresh('totals', 'incremental'); }
step rebuild     { SELECT method FROM rollup.refresh('totals', 'full'); }
step read        { SELECT (SELECT sum FROM totals) AS stored, (SELECT sum FROM totals_live) AS live; }

permutation slow_write quick_write refresh read slow_commit read refresh read
permutation slow_write quick_write rebuild read slow_commit read refresh read
permutation slow_write quick_write refresh slow_rollback refresh read

# It may outlast several refreshes.
permutation slow_write quick_write refresh quick_write refresh slow_commit read refresh read
