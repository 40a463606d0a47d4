# SET ACCESS METHOD ignores snapshots: to an older one the table is empty. Nothing may be worked out from that.

setup
{
    CREATE ACCESS METHOD other_heap TYPE TABLE HANDLER heap_tableam_handler;
    CREATE TABLE usage (customer int, units int);
    INSERT INTO usage VALUES (1, 1), (1, 2);
    SELECT rollup.create('means', 'SELECT customer, round(avg(units)) AS mean FROM usage GROUP BY 1', 'manual');
    CREATE FUNCTION mean_of(int) RETURNS numeric[] STABLE LANGUAGE plpgsql AS $$
    BEGIN
        RETURN ARRAY(SELECT mean FROM means_live WHERE customer = $1);
    END $$;
    CREATE PROCEDURE rewrite_stage() LANGUAGE plpgsql AS $$
    BEGIN
        EXECUTE (SELECT format('ALTER TABLE %s SET ACCESS METHOD other_heap', oid::regclass) FROM pg_class
                 WHERE relnamespace = 'rollup_data'::regnamespace AND relkind = 'r' AND relname ~ 'stage');
    END $$;
}
teardown { SELECT rollup.drop('means'); DROP TABLE usage; DROP ROUTINE mean_of, rewrite_stage; DROP ACCESS METHOD other_heap; }

session owner
step write   { INSERT INTO usage VALUES (1, 9); }
step rewrite { CALL rewrite_stage(); }
step vacuum  { VACUUM FULL means; }

session reader
step declare { BEGIN; DECLARE reads CURSOR FOR SELECT mean_of(1) FROM generate_series(1, 5); }
step fetch   { FETCH ALL reads; }
step old     { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS started; }
step refresh { SELECT method FROM rollup.refresh('means', 'incremental'); }
step end     { COMMIT; }
step live    { SELECT mean_of(1); }
step stored  { SELECT mean FROM means; }

# The session must not remember a patch from the old snapshot either.
permutation write declare rewrite fetch end live
permutation write old rewrite refresh end refresh stored

# This one keeps the rows for every snapshot.
permutation write old vacuum refresh end stored
