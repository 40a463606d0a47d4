CREATE FUNCTION rollup.culprits(name regclass) RETURNS TABLE (source regclass, data jsonb, error text)
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'rollup_culprits';
COMMENT ON FUNCTION rollup.culprits IS 'returns the source rows on which the query raises an error';

-- Only its queries call these. See src/analyze/lineage/attempts.h.
CREATE FUNCTION rollup.attempt(anyelement, number integer, ids text, VARIADIC "any") RETURNS anyelement
LANGUAGE c STABLE COST 3 AS 'MODULE_PATHNAME', 'rollup_attempt';
CREATE FUNCTION rollup.bundle(ids text) RETURNS text LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'rollup_bundle';

