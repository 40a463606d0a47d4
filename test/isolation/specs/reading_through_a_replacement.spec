# A read of a live view uses the hidden tables of the rollups upstream. It must wait for a replacement of one of those
# before it picks the tables, since the replacement drops them.

setup
{
    CREATE TABLE usage (customer int, units int);
    INSERT INTO usage VALUES (1, 10), (2, 5);
    SELECT FROM rollup.create('other', 'SELECT count(*) FROM usage', 'manual');
    SELECT FROM rollup.create('means', 'SELECT customer, avg(units) AS mean FROM usage GROUP BY 1', 'manual');
    SELECT FROM rollup.create('peak', 'SELECT max(mean)::int FROM means', 'manual');
}

teardown
{
    SET client_min_messages = error;
    DROP TABLE usage CASCADE;
}

session reader
step write { INSERT INTO usage VALUES (2, 35); }
step read { TABLE peak_live; }

session owner
step replace
{
    BEGIN;
    SELECT FROM rollup.create('means', 'SELECT customer, avg(units * 2) AS mean FROM usage GROUP BY 1', 'manual',
                              replace => true);
}
step commit { COMMIT; }
step rollback { ROLLBACK; }

permutation write read replace read commit
permutation write read replace read rollback
