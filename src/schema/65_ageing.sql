CREATE FUNCTION rollup.late(name regclass, with_rows boolean, predicate text = 'true')
RETURNS TABLE (key jsonb, stored jsonb, actual jsonb) LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'rollup_late';
COMMENT ON FUNCTION rollup.late(regclass, boolean, text) IS 'the same, for just the groups that still have source rows';

CREATE FUNCTION rollup.expire(name regclass, predicate text, force boolean = false)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_expire';
COMMENT ON FUNCTION rollup.expire IS 'removes the groups that match the predicate, and keeps them absent';

CREATE FUNCTION rollup.retain(name regclass, key text, seal_after interval = NULL, expire_after interval = NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_retain';
COMMENT ON FUNCTION rollup.retain IS 'has the worker seal and expire groups by their age';

CREATE FUNCTION rollup.retention_of(name regclass) RETURNS TABLE (key text, seal_after interval, expire_after interval)
LANGUAGE c STABLE STRICT ROWS 1 COST 1000 AS 'MODULE_PATHNAME', 'rollup_retention';

CREATE VIEW rollup.retention AS SELECT l.name, r.* FROM rollup.list() l, rollup.retention_of(l.name) r;
COMMENT ON VIEW rollup.retention IS 'the ages at which the groups of each rollup are sealed and expire';
