-- What generated SQL needs to compare and count rows of any types.

CREATE FUNCTION rollup.image(VARIADIC "any") RETURNS bytea
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_image';
CREATE FUNCTION rollup.hash(VARIADIC "any") RETURNS bigint
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_hash';
CREATE FUNCTION rollup.hash_image(VARIADIC "any") RETURNS bigint
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_hash_image';

CREATE FUNCTION rollup.first_step(anyelement, anyelement) RETURNS anyelement
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_first';
CREATE AGGREGATE rollup.first(anyelement) (
    SFUNC = rollup.first_step, STYPE = anyelement, COMBINEFUNC = rollup.first_step, PARALLEL = SAFE);

CREATE FUNCTION rollup.single(rows bigint, anyelement) RETURNS anyelement
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_single';

-- generate_series, for a count that is nearly always 1.
CREATE FUNCTION rollup.series(bigint, bigint) RETURNS SETOF bigint
LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE ROWS 1 AS 'generate_series_int8';

CREATE FUNCTION rollup.close(a float8, b float8, tolerance numeric) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN a IS NOT DISTINCT FROM b
    OR abs(a::numeric - b::numeric) <= least(abs(a), abs(b), 1e308)::numeric * tolerance + 1e-11;

