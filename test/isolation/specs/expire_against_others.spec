# An expiry takes rows out of the stages. Whoever has an older snapshot still has them, and knows of no expiry.

setup {
    CREATE TABLE usage (day int, customer int);
    INSERT INTO usage VALUES (1, 1), (1, 2), (2, 1);
}
setup { SELECT rollup.create('daily', 'SELECT day, count(DISTINCT customer) FROM usage GROUP BY 1', 'manual'); }
setup { SELECT rollup.create('total', 'SELECT sum(count) FROM daily', 'manual'); }
setup { SELECT rollup.seal('total', 'true'), rollup.expire('daily', 'day = 0'); }

teardown { SET client_min_messages = warning; DROP TABLE usage, daily, total CASCADE; }

session old
step begin { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM usage; }
step write { DELETE FROM usage WHERE customer = 1; }
step read { TABLE daily_live ORDER BY 1; }
step refresh { SELECT method FROM rollup.refresh('daily'); }
step expire_late { SELECT rollup.expire('daily', 'day = 1'); }
step end { COMMIT; }

session owner
step expire { SELECT rollup.expire('daily', 'day = 1'); }
step unseal { SELECT rollup.unseal('total', 'true'); }

permutation begin write expire read end read refresh read
permutation begin write expire refresh end

# The seal that it would rely on is gone.
permutation begin unseal expire_late end
