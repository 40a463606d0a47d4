CREATE FUNCTION rollup.create(name text, query text, refresh text = 'eager', capture text = 'trigger',
                              populate boolean = true, replace boolean = false, lineage boolean = false)
RETURNS regclass LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_create';
COMMENT ON FUNCTION rollup.create IS 'creates a table that stays equal to the query, and its exact view NAME_live';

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

CREATE FUNCTION rollup.verify(name regclass) RETURNS TABLE (problem text, data jsonb)
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'rollup_verify';
COMMENT ON FUNCTION rollup.verify IS 'lists the rows in which the table and its pending changes differ from the query';

CREATE FUNCTION rollup.explain(query text) RETURNS TABLE (part text, strategy text, reason text)
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'rollup_explain';
COMMENT ON FUNCTION rollup.explain IS 'says how a rollup would keep each part of the query';

