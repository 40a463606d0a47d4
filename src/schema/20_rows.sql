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

-- The state of another aggregate, whose transition function is the step. A row that is a seed sets it.
CREATE FUNCTION rollup.resume_step(internal, regprocedure, anyelement, boolean, anyelement, VARIADIC "any") RETURNS internal
LANGUAGE c IMMUTABLE AS 'MODULE_PATHNAME', 'rollup_resume_step';
CREATE FUNCTION rollup.resume_state(internal, regprocedure, anyelement, boolean, anyelement, VARIADIC "any") RETURNS anyelement
LANGUAGE c IMMUTABLE AS 'MODULE_PATHNAME', 'rollup_resume_state';
CREATE AGGREGATE rollup.resume(step regprocedure, initial anyelement, is_seed boolean, seed anyelement, VARIADIC "any") (
    SFUNC = rollup.resume_step, STYPE = internal, FINALFUNC = rollup.resume_state, FINALFUNC_EXTRA);

-- generate_series, for a count that is nearly always 1.
CREATE FUNCTION rollup.series(bigint, bigint) RETURNS SETOF bigint
LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE ROWS 1 AS 'generate_series_int8';

CREATE FUNCTION rollup.close(a float8, b float8, tolerance numeric) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN a IS NOT DISTINCT FROM b
    OR abs(a::numeric - b::numeric) <= least(abs(a), abs(b), 1e308)::numeric * tolerance + 1e-11;

