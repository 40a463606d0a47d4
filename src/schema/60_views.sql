-- The rollups that the user may know of, and whether the user may also see their error texts.
CREATE FUNCTION rollup.list() RETURNS TABLE (name regclass, readable boolean)
LANGUAGE c STABLE ROWS 10 AS 'MODULE_PATHNAME', 'rollup_list';

CREATE FUNCTION rollup.status_of(name regclass)
RETURNS TABLE (refresh text, capture text, strategy text, state text, pending_changes bigint, lag interval,
               last_refresh_at timestamptz, last_error text, errors integer, next_refresh_at timestamptz,
               version integer, stored_bytes bigint, source_bytes bigint, query text, wal_bytes bigint)
LANGUAGE c STABLE STRICT ROWS 1 COST 1000 AS 'MODULE_PATHNAME', 'rollup_status';

CREATE VIEW rollup.status AS SELECT l.name, s.* FROM rollup.list() l, rollup.status_of(l.name) s;
COMMENT ON VIEW rollup.status IS 'the options, state and size of each rollup';

CREATE VIEW rollup.history WITH (security_barrier) AS
SELECT l.name, r.started_at, r.duration, r.method,
       CASE WHEN l.readable OR r.reason NOT LIKE '% failed: %' THEN r.reason END AS reason,
       r.changes, r.rows_written, CASE WHEN l.readable THEN r.error END AS error
FROM rollup.list() l JOIN rollup.refreshes r ON r.rollup = l.name::oid;
COMMENT ON VIEW rollup.history IS 'the last 100 refreshes of each rollup';

CREATE FUNCTION rollup.measures_of(name regclass)
RETURNS TABLE (column_name text, role text, additive boolean, maintenance text, reroll text)
LANGUAGE c STABLE STRICT ROWS 5 COST 1000 AS 'MODULE_PATHNAME', 'rollup_measures';

CREATE VIEW rollup.measures AS SELECT l.name, m.* FROM rollup.list() l, rollup.measures_of(l.name) m;
COMMENT ON VIEW rollup.measures IS 'for each column of a rollup: how it is kept, and how it may be aggregated again';

CREATE FUNCTION rollup.dependencies_of(name regclass) RETURNS TABLE (source regclass, depth integer)
LANGUAGE c STABLE STRICT ROWS 3 COST 1000 AS 'MODULE_PATHNAME', 'rollup_dependencies';

CREATE VIEW rollup.dependencies AS SELECT l.name, d.* FROM rollup.list() l, rollup.dependencies_of(l.name) d;
COMMENT ON VIEW rollup.dependencies IS 'the tables that each rollup reads, directly or through other rollups';

CREATE FUNCTION rollup.seals_of(name regclass) RETURNS TABLE (predicate text, sealed_at timestamptz, kind text)
LANGUAGE c STABLE STRICT ROWS 10 COST 1000 AS 'MODULE_PATHNAME', 'rollup_seals';

CREATE VIEW rollup.seals AS SELECT l.name, s.* FROM rollup.list() l, rollup.seals_of(l.name) s;
COMMENT ON VIEW rollup.seals IS 'the predicates for which groups of each rollup are frozen';

-- src/pg/row_counter.h says how these figures get into the tags of locks. For a moment there may be two of a kind.
-- Others cannot yet see a rollup that is being created, so its name shows as a number.
CREATE VIEW rollup.progress WITH (security_barrier) AS
SELECT k.classid::regclass AS name, k.pid,
       rollup.to_time(((k.phase & 4294967295) * 1000 + (k.phase >> 32) % 1000) * 1000) AS started_at,
       (ARRAY['reading changes', 'applying changes', 'running the query', 'writing rows',
              'building indexes'])[(k.phase >> 32) / 1000 + 1] AS phase,
       coalesce(k.done, 0) AS rows_done, coalesce(k.expected, 0) AS rows_expected
FROM (SELECT classid, pid, max(figure) FILTER (WHERE mode = 'AccessShareLock') AS phase,
             max(figure) FILTER (WHERE mode = 'RowShareLock') AS done,
             max(figure) FILTER (WHERE mode = 'RowExclusiveLock') AS expected
      FROM pg_locks, LATERAL (SELECT (objsubid::bigint << 32) + objid::bigint) tag (figure)
      WHERE locktype = 'userlock' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
      GROUP BY classid, pid) k
WHERE k.phase IS NOT NULL
  AND (k.classid IN (SELECT name FROM rollup.list()) OR pg_has_role('pg_monitor', 'USAGE')
       OR pg_has_role((SELECT usesysid FROM pg_stat_get_activity(k.pid)), 'USAGE'));
COMMENT ON VIEW rollup.progress IS 'the refreshes that are running, and how far each has come';

