-- A large backlog is folded by parallel workers. These settings make every backlog count as large.
\i test/support/regress.sql

CREATE TABLE plans (id int PRIMARY KEY, name text);
CREATE TABLE usage (id int, plan int, units numeric, note text);
INSERT INTO plans SELECT n, 'plan ' || n % 3 FROM generate_series(0, 9) n;
-- The leader takes no part, so a row that it sees was not left to a worker.
CREATE FUNCTION shared(n int) RETURNS int IMMUTABLE PARALLEL SAFE LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('test.leader', true) = pg_backend_pid()::text THEN
        RAISE object_in_use USING MESSAGE = 'ran in the leader';
    END IF;
    RETURN n;
END $$;
CREATE FUNCTION unshared(n int) RETURNS int IMMUTABLE PARALLEL RESTRICTED LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('test.leader', true) NOT IN ('', pg_backend_pid()::text) THEN
        RAISE object_in_use USING MESSAGE = 'ran in a worker';
    END IF;
    RETURN n;
END $$;
SELECT name, define(name, query) FROM (VALUES
    ('sums', 'SELECT plan, count(*), sum(units * shared(id)) FROM usage GROUP BY 1'),
    ('kept_back', 'SELECT plan, sum(units) FROM usage WHERE unshared(id) > 5 GROUP BY 1'),
    ('extremes', 'SELECT plan, max(units), count(DISTINCT id % 7), sum(length(note)) FROM usage GROUP BY 1'),
    ('joined', 'SELECT name, avg(units + 1) FROM usage JOIN plans ON plans.id = plan GROUP BY 1'),
    ('rates', 'SELECT plan, sum(100 / units) FROM usage GROUP BY 1'),
    ('picked', 'SELECT id, length(note) FROM usage WHERE plan = 3')) v (name, query);

SET min_parallel_table_scan_size = 0;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET parallel_leader_participation = off;
-- One batch is longer than a chunk of the shared store.
INSERT INTO usage SELECT n, n % 10, n % 13 + 1, CASE WHEN n = 3 THEN repeat('ab', 50000) END FROM generate_series(1, 20000) n;
SELECT set_config('test.leader', pg_backend_pid()::text, false) <> '' AS is_set;
SELECT name, method FROM unnest('{sums, kept_back}'::text[]) name, rollup.refresh(name, 'incremental');
SET max_parallel_workers_per_gather = 0;
INSERT INTO usage VALUES (0, 0, 1);
SELECT method FROM rollup.refresh('sums', 'incremental');
RESET max_parallel_workers_per_gather;
RESET test.leader;
SELECT name, live, method, stored FROM settle();

-- With the leader, and with an error in a worker that only a row which came and went raises.
RESET parallel_leader_participation;
UPDATE usage SET units = units + 1, plan = (plan + 1) % 10 WHERE id % 3 = 0;
DELETE FROM usage WHERE id % 5 = 0;
UPDATE plans SET name = 'other' WHERE id = 1;
INSERT INTO usage VALUES (-1, 1, 0);
DELETE FROM usage WHERE id = -1;
SELECT name, live, method, stored FROM settle();

-- No worker can be started.
SET max_parallel_workers = 0;
UPDATE usage SET units = units + 1;
SELECT name, live, method, stored FROM settle();
