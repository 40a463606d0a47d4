# The log is trimmed only below every cursor, and no refresh waits for another over it.

setup
{
    CREATE TABLE usage (customer int, units int);
    INSERT INTO usage VALUES (1, 1);
    SELECT rollup.create(name, 'SELECT sum(units) FROM usage', 'manual') FROM unnest(ARRAY['one', 'two']) name;
    CREATE VIEW entries AS SELECT count(*) AS entries FROM rollup.log WHERE stream >> 8 = 'usage'::regclass::bigint;
}
teardown { SET client_min_messages = warning; DROP TABLE usage CASCADE; }

session writer
step write       { INSERT INTO usage VALUES (1, 10); }
step slow_write  { BEGIN; INSERT INTO usage VALUES (1, 100); }
step slow_commit { COMMIT; }

session first
setup { SET rollup.trim_after = 0; }
step one_begin    { BEGIN; }
step one_snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT; }
step one_write    { INSERT INTO usage VALUES (1, 1000); }
step one_refresh  { SELECT method, changes FROM rollup.refresh('one', 'incremental'); }
step one_rebuild  { SELECT method FROM rollup.refresh('one', 'full'); }
step one_read     { SELECT (TABLE one_live) AS one, (TABLE two_live) AS two; }
step one_commit   { COMMIT; }
step one_rollback { ROLLBACK; }

session second
setup { SET rollup.trim_after = 0; }
step two_refresh { SELECT method, changes FROM rollup.refresh('two', 'incremental'); }
step both        { SELECT sum(changes) FROM unnest(ARRAY['one', 'two']::regclass[]) name, rollup.refresh(name, 'incremental'); }
step read        { SELECT (TABLE one_live) AS one, (TABLE two_live) AS two, (TABLE entries); }

# A cursor counts once it is committed.
permutation write one_begin one_refresh two_refresh read one_rollback read one_refresh read
permutation write two_refresh one_begin one_refresh write two_refresh one_rollback read both read

# An entry that commits late lies below both cursors, and is covered by neither.
permutation slow_write one_write both read slow_commit two_refresh read one_refresh read

# What comes after a rebuild's snapshot stays, however far the other rollup gets.
permutation one_begin one_rebuild write two_refresh one_commit read one_refresh read

# So does what a transaction writes after its own refresh.
permutation one_begin one_write one_refresh one_write one_commit two_refresh read one_refresh read

# An old snapshot sees the entries with the old cursors. It cannot move one back.
permutation write one_snapshot write both read one_read one_refresh one_rollback

# Its cursor has not moved, so all that is later is still there.
permutation write one_snapshot write two_refresh one_refresh one_commit read one_refresh read

# A transaction's own trim spares what its snapshot still needs for the other rollup.
permutation write one_snapshot two_refresh one_refresh one_read one_commit read
