-- The rollups that the user may know of, and whether the user may also see their query and error texts.
CREATE FUNCTION rollup.list() RETURNS TABLE (name regclass, readable boolean)
LANGUAGE c STABLE ROWS 10 AS 'MODULE_PATHNAME', 'rollup_list';

CREATE FUNCTION rollup.status_of(name regclass)
RETURNS TABLE (refresh text, capture text, strategy text, state text, pending_changes bigint, lag interval,
               last_refresh_at timestamptz, last_error text, errors integer, next_refresh_at timestamptz,
               version integer, stored_bytes bigint, source_bytes bigint, query text)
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

GRANT SELECT ON rollup.status, rollup.history, rollup.measures TO PUBLIC;

