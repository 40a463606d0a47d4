\i test/support/regress.sql
-- rollup.would_change foretells what a replacement does, and does nothing itself.

CREATE TABLE usage (customer int, at timestamptz, units int);
INSERT INTO usage VALUES (1, '2025-03-01 23:30Z', 10), (2, '2025-03-02 12:00Z', 5);
SET timezone = 'UTC';
SELECT rollup.create('totals', $$
    SELECT customer, sum(units) AS units FROM usage WHERE at > '2025-03-01' GROUP BY 1 $$);

-- Another spelling is no change, in a read-only transaction and in another zone than the pinned one.
BEGIN READ ONLY;
SET LOCAL timezone = 'Asia/Tokyo';
SELECT rollup.would_change('totals', $$
    select u.customer, SUM(u.units) units from public.usage u where at > '2025-03-01' group by customer; -- again $$,
    ' EAGER ', 'Trigger');
SELECT count(*) AS stronger_locks FROM pg_locks
WHERE pid = pg_backend_pid() AND locktype = 'relation' AND mode <> 'AccessShareLock';
COMMIT;

-- Each answer, and then what the replacement did.
CREATE FUNCTION foretell(query text, refresh text, lineage boolean, OUT changes text[], OUT rebuilt boolean,
                         OUT afterwards text[]) LANGUAGE plpgsql AS $$
DECLARE
    before int := (SELECT version FROM rollup.status);
BEGIN
    changes := rollup.would_change('totals', query, refresh, lineage => lineage);
    PERFORM rollup.create('totals', query, refresh, replace => true, lineage => lineage);
    rebuilt := (SELECT version > before FROM rollup.status);
    afterwards := rollup.would_change('totals', query, refresh, lineage => lineage);
END $$;

SELECT * FROM foretell('SELECT customer, sum(units) AS units FROM usage GROUP BY 1', 'eager', false);
SELECT * FROM foretell('SELECT customer, sum(units) AS units FROM usage GROUP BY 1', 'manual', false);
SELECT * FROM foretell('SELECT customer, sum(units) AS units FROM usage GROUP BY 1', 'manual', true);
SELECT * FROM foretell('SELECT customer, sum(units) AS units FROM usage GROUP BY 1', 'manual', true);
SELECT * FROM foretell('SELECT customer, count(*), sum(units) AS units FROM usage GROUP BY 1', '1 hour', false);
SELECT * FROM foretell('SELECT customer, count(*), sum(units) AS units FROM usage GROUP BY 1', '1 hour', false);
SELECT rollup.would_change('totals', 'SELECT customer, count(*), sum(units) AS units FROM usage GROUP BY 1', '1 hour',
                           'wal');

-- Bad input is refused as by create.
\set VERBOSITY terse
SELECT rollup.would_change('usage', 'SELECT 1');
SELECT rollup.would_change('totals', 'SELECT nothing FROM usage');
SELECT rollup.would_change('totals', 'DELETE FROM usage');
SELECT rollup.would_change('totals', NULL);
SELECT rollup.would_change('totals', 'SELECT 1', 'sometimes');
SELECT rollup.would_change('totals', 'SELECT 1', 'on_commit', 'wal');

-- It would let a stranger guess the query.
CREATE ROLE regress_planner;
SET ROLE regress_planner;
SELECT rollup.would_change('totals', 'SELECT 1 AS customer');
RESET ROLE;
GRANT SELECT ON totals TO regress_planner;
SET ROLE regress_planner;
SELECT rollup.would_change('totals', 'SELECT 1 AS customer');
RESET ROLE;
DROP OWNED BY regress_planner;
DROP ROLE regress_planner;
