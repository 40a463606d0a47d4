# A seal or a replacement, and a writer whose transaction spans it.

setup
{
    CREATE TABLE usage (day int, units int);
    INSERT INTO usage VALUES (1, 1);
    SELECT FROM rollup.create('daily', 'SELECT day, sum(units) FROM usage GROUP BY 1', 'manual');
}
teardown { SELECT FROM rollup.drop('daily'); DROP TABLE usage; }

session writer
step write  { BEGIN; INSERT INTO usage VALUES (1, 10), (2, 20); }
step commit { COMMIT; }

session owner
step seal    { BEGIN; SELECT FROM rollup.seal('daily', 'day = 1'); }
step replace {
    BEGIN;
    SELECT FROM rollup.create('daily', 'SELECT day, sum(units), count(*) FROM usage GROUP BY 1', 'manual', replace => true);
}
step done    { COMMIT; }

session reader
step refresh { SELECT method FROM rollup.refresh('daily', 'incremental'); }
step read    { TABLE daily ORDER BY day; }
step late    { SELECT * FROM rollup.late('daily'); }

# What commits after the seal's refresh is late, also for a refresh that began before the seal committed.
permutation write seal commit refresh done read late

# A write is counted once by the new query, whichever comes first.
permutation write replace commit done refresh read
permutation replace write done commit refresh read
