# A rollup that joins a source's log, or has lost its cursor, misses no change and takes none twice.

setup
{
    CREATE TABLE usage (customer int, units int);
    INSERT INTO usage VALUES (1, 1);
    SELECT rollup.create(name, 'SELECT sum(units) FROM usage', 'manual') FROM unnest(ARRAY['one', 'two']) name;
    CREATE VIEW entries AS SELECT count(*) AS entries FROM rollup.log WHERE stream >> 8 = 'usage'::regclass::bigint;
}
teardown { SET client_min_messages = warning; DROP TABLE usage CASCADE; }

session writer
step write       { INSERT INTO usage VALUES (2, 10); }
step slow_write  { BEGIN; INSERT INTO usage VALUES (2, 100); }
step slow_commit { COMMIT; }

session joiner
setup { SET rollup.trim_after = 0; }
step begin   { BEGIN; }
step create  { SELECT rollup.create('three', 'SELECT sum(units * customer) FROM usage', 'manual'); }
step restore { DELETE FROM rollup.control WHERE rollup = 'three'::regclass; }
step refresh { SELECT method FROM rollup.refresh('three', 'incremental'); }
step commit  { COMMIT; }

session others
setup { SET rollup.trim_after = 0; }
step both { SELECT sum(changes) FROM unnest(ARRAY['one', 'two']::regclass[]) name, rollup.refresh(name, 'incremental'); }
step read { SELECT (TABLE one_live) AS one, (TABLE three) AS stored, (TABLE three_live) AS live, (TABLE entries); }

# The entries from before lack its column.
permutation write slow_write create slow_commit write read both read refresh read
permutation write begin create both write commit both read refresh read

# Without a cursor it holds all of the log, also while its rebuild is not yet committed.
permutation create restore begin refresh write both commit read refresh read
