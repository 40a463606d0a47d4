CREATE FUNCTION rollup.create(name text, query text, refresh text = 'eager', capture text = 'trigger',
                              populate boolean = true, replace boolean = false, lineage boolean = false)
RETURNS regclass LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_create';
COMMENT ON FUNCTION rollup.create IS 'creates a table that stays equal to the query, and its exact view NAME_live';

CREATE FUNCTION rollup.would_change(name regclass, query text, refresh text = 'eager', capture text = 'trigger',
                                    lineage boolean = false)
RETURNS text[] LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'rollup_would_change';
COMMENT ON FUNCTION rollup.would_change IS 'names the arguments by which a replacement would change the rollup';

CREATE FUNCTION rollup.adopt(name regclass, refresh text = 'eager', capture text = 'trigger')
RETURNS regclass LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_adopt';
COMMENT ON FUNCTION rollup.adopt IS 'turns a materialized view into a rollup, with all that depends on it';

CREATE FUNCTION rollup.dependents(relation regclass) RETURNS TABLE (name regclass, is_rollup boolean, has_seals boolean)
LANGUAGE c STABLE STRICT ROWS 5 AS 'MODULE_PATHNAME', 'rollup_dependents';
COMMENT ON FUNCTION rollup.dependents IS 'lists the tables, views and rollups that DROP ... CASCADE would take';

CREATE FUNCTION rollup.move_source(old regclass, new regclass, populate boolean = true)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_move_source';
COMMENT ON FUNCTION rollup.move_source IS 'makes every rollup that reads one table or view read another';

CREATE FUNCTION rollup.alter(name regclass, refresh text = NULL, capture text = NULL, paused boolean = NULL,
                             rewrite boolean = NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_alter';
COMMENT ON FUNCTION rollup.alter IS 'changes the options that are given';

CREATE FUNCTION rollup.refresh(name regclass, method text = 'auto', upstream boolean = true,
                               OUT method text, OUT changes bigint, OUT rows_written bigint, OUT duration interval)
LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_refresh';
COMMENT ON FUNCTION rollup.refresh IS 'folds every change that the caller can see into the table';

CREATE FUNCTION rollup.drop(name regclass, "cascade" boolean = false)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_drop';
COMMENT ON FUNCTION rollup.drop IS 'drops a rollup and all its parts';

CREATE FUNCTION rollup.drop_unless_sealed(name regclass)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_drop_unless_sealed';
COMMENT ON FUNCTION rollup.drop_unless_sealed IS 'drops a rollup, but fails if it has seals or a retention';

CREATE FUNCTION rollup.verify(name regclass) RETURNS TABLE (problem text, data jsonb)
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'rollup_verify';
COMMENT ON FUNCTION rollup.verify IS 'lists the rows in which the table and its pending changes differ from the query';

CREATE FUNCTION rollup.explain(query text) RETURNS TABLE (part text, strategy text, reason text)
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'rollup_explain';
COMMENT ON FUNCTION rollup.explain IS 'says how a rollup would keep each part of the query';

CREATE FUNCTION rollup.seal(name regclass, predicate text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_seal';
COMMENT ON FUNCTION rollup.seal IS 'refreshes, then freezes every group that matches the predicate';

CREATE FUNCTION rollup.unseal(name regclass, predicate text, force boolean = false)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_unseal';
COMMENT ON FUNCTION rollup.unseal IS 'reopens the groups that match the predicate, and computes them again';

CREATE FUNCTION rollup.is_sealed(name regclass, key jsonb) RETURNS boolean
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'rollup_is_sealed';
COMMENT ON FUNCTION rollup.is_sealed IS 'says whether the group with this key is sealed';

CREATE FUNCTION rollup.late(name regclass, predicate text = 'true') RETURNS TABLE (key jsonb, stored jsonb, actual jsonb)
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'rollup_late';
COMMENT ON FUNCTION rollup.late(regclass, text) IS 'lists the sealed groups that differ from what the query gives today';

CREATE FUNCTION rollup.drill(name regclass, key jsonb) RETURNS TABLE (source regclass, data jsonb)
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'rollup_drill';
COMMENT ON FUNCTION rollup.drill IS 'returns the source rows behind the groups with this key';

CREATE FUNCTION rollup.trace(name regclass, row_id uuid) RETURNS TABLE (depth integer, source regclass, data jsonb)
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'rollup_trace';
COMMENT ON FUNCTION rollup.trace IS 'returns the rows behind a row id, down to the base tables';

-- Stored queries and cron jobs name these two, so they must stay as they are.

CREATE FUNCTION rollup.uuid(name jsonb) RETURNS uuid
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_uuid';
COMMENT ON FUNCTION rollup.uuid IS 'the name-based UUID from which lineage makes its ids';

CREATE FUNCTION rollup.scheduled_refresh(id text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_scheduled_refresh';
COMMENT ON FUNCTION rollup.scheduled_refresh IS 'what the pg_cron job of a rollup runs';

