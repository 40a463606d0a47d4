-- The sorted runs of a large group's values, and what is read from them. See src/aggregates/runs.cpp.

CREATE FUNCTION rollup.merge_run(anyarray, bigint[], changed anyarray, changes bigint[], length integer)
RETURNS TABLE (low anyelement, total bigint, most bigint, sorted anyarray, counts bigint[])
LANGUAGE c IMMUTABLE PARALLEL SAFE ROWS 1 AS 'MODULE_PATHNAME', 'rollup_merge_run';

CREATE FUNCTION rollup.runs_step(internal, anyarray, bigint[], bigint, boolean, float8[]) RETURNS internal
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_runs_step';
CREATE FUNCTION rollup.runs_discrete(internal, anyarray, bigint[], bigint, boolean, float8[]) RETURNS anyarray
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_runs_discrete';
CREATE FUNCTION rollup.runs_continuous(internal, anyarray, bigint[], bigint, boolean, float8[]) RETURNS anyarray
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_runs_continuous';
CREATE AGGREGATE rollup.discrete_of_runs(anyarray, bigint[], total bigint, descending boolean, fractions float8[]) (
    SFUNC = rollup.runs_step, STYPE = internal, FINALFUNC = rollup.runs_discrete, FINALFUNC_EXTRA, PARALLEL = SAFE);
CREATE AGGREGATE rollup.continuous_of_runs(anyarray, bigint[], total bigint, descending boolean, fractions float8[]) (
    SFUNC = rollup.runs_step, STYPE = internal, FINALFUNC = rollup.runs_continuous, FINALFUNC_EXTRA, PARALLEL = SAFE);

CREATE FUNCTION rollup.runs_step(internal, anyarray, bigint[], bigint, boolean) RETURNS internal
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_runs_step';
CREATE FUNCTION rollup.runs_commonest(internal, anyarray, bigint[], bigint, boolean) RETURNS anyelement
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_runs_commonest';
CREATE AGGREGATE rollup.commonest_of_runs(anyarray, bigint[], most bigint, descending boolean) (
    SFUNC = rollup.runs_step, STYPE = internal, FINALFUNC = rollup.runs_commonest, FINALFUNC_EXTRA, PARALLEL = SAFE);

