# A write that commits between the refreshes of a diamond's two sides reaches neither: they never show two moments.

setup
{
    CREATE TABLE usage (units int);
    INSERT INTO usage VALUES (1);
    -- A refresh stops here for as long as the gate is shut.
    CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END';
    SELECT FROM rollup.create('debits', 'SELECT sum(-units) AS debit FROM usage', 'manual');
    SELECT FROM rollup.create('credits', 'SELECT sum(units) AS credit FROM usage', 'manual');
    SELECT FROM rollup.create('balance', 'SELECT debit, credit FROM debits, credits', 'manual');
    CREATE TRIGGER gate AFTER UPDATE ON debits FOR EACH ROW EXECUTE FUNCTION gate();
    CREATE TRIGGER gate AFTER UPDATE ON credits FOR EACH ROW EXECUTE FUNCTION gate();
    INSERT INTO usage VALUES (10);
}
teardown { SET client_min_messages = warning; DROP TABLE usage CASCADE; DROP FUNCTION gate; }

session refresher
step refresh { SELECT method FROM rollup.refresh('balance', 'incremental'); }

session rival
step one_side { BEGIN; SELECT method FROM rollup.refresh('credits', 'incremental'); }
step commit   { COMMIT; }

session writer
step shut  { SELECT FROM pg_advisory_lock(1); }
step write { INSERT INTO usage VALUES (100); }
step open  { SELECT FROM pg_advisory_unlock(1); }
step read  { SELECT 'stored' AS rows, * FROM balance UNION ALL SELECT 'live', * FROM balance_live; }

permutation shut refresh write read open read

# A refresh that waits for one side takes its snapshot afterwards, for both.
permutation one_side refresh write commit read
