-- The parts of measures: how they are aggregated, merged and finished. src/core/measure_table.cpp says which is for what.

CREATE FUNCTION rollup.finite_step(internal, numeric, integer) RETURNS internal
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_finite_step';
CREATE FUNCTION rollup.finite_combine(internal, internal) RETURNS internal
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_finite_combine';
CREATE FUNCTION rollup.finite_serialize(internal) RETURNS bytea
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_finite_serialize';
CREATE FUNCTION rollup.finite_deserialize(bytea, internal) RETURNS internal
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_finite_deserialize';
CREATE FUNCTION rollup.finite_final(internal) RETURNS numeric
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_finite_final';
CREATE AGGREGATE rollup.finite_sum(numeric, sign integer) (
    SFUNC = rollup.finite_step, STYPE = internal, SSPACE = 48, FINALFUNC = rollup.finite_final,
    COMBINEFUNC = rollup.finite_combine, SERIALFUNC = rollup.finite_serialize, DESERIALFUNC = rollup.finite_deserialize,
    PARALLEL = SAFE);

CREATE FUNCTION rollup.signed_sum_final(internal) RETURNS numeric
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_signed_sum_final';
CREATE AGGREGATE rollup.signed_sum(numeric, sign integer) (
    SFUNC = rollup.finite_step, STYPE = internal, SSPACE = 48, FINALFUNC = rollup.signed_sum_final,
    COMBINEFUNC = rollup.finite_combine, SERIALFUNC = rollup.finite_serialize, DESERIALFUNC = rollup.finite_deserialize,
    PARALLEL = SAFE);

CREATE FUNCTION rollup.tally_merge(bigint[], bigint[]) RETURNS bigint[]
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_tally_merge';
CREATE FUNCTION rollup.tally_count(bigint[]) RETURNS bigint
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_tally_count';
CREATE FUNCTION rollup.tally_sum(finite numeric, bigint[]) RETURNS numeric
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_tally_sum';
CREATE FUNCTION rollup.tally_bits(bigint[], operator "char") RETURNS varbit
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_tally_bits';

DO $$
DECLARE
    type text;
BEGIN
    FOREACH type IN ARRAY '{numeric, float, interval, varbit}'::text[] LOOP
        EXECUTE format('CREATE FUNCTION rollup.tally_step(bigint[], %s, sign integer) RETURNS bigint[]
                        LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS %L, %L',
                       type, 'MODULE_PATHNAME', 'rollup_tally_' || type);
        EXECUTE format('CREATE AGGREGATE rollup.tally(%s, sign integer) (SFUNC = rollup.tally_step, STYPE = bigint[],
                        SSPACE = 64, INITCOND = %L, COMBINEFUNC = rollup.tally_merge, PARALLEL = SAFE)', type, '{}');
    END LOOP;
END $$;

-- With both infinities the cast fails, as the sum itself does.
CREATE FUNCTION rollup.interval_sum(finite interval, tally bigint[]) RETURNS interval
LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE WHEN rollup.tally_sum(0, tally) = 0 THEN finite ELSE rollup.tally_sum(0, tally)::text::interval END;

CREATE FUNCTION rollup.exact_step(internal, float8, float8, integer) RETURNS internal
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_exact_step';
CREATE FUNCTION rollup.exact_combine(internal, internal) RETURNS internal
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_exact_combine';
CREATE FUNCTION rollup.exact_serialize(internal) RETURNS bytea
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_exact_serialize';
CREATE FUNCTION rollup.exact_deserialize(bytea, internal) RETURNS internal
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_exact_deserialize';
CREATE FUNCTION rollup.exact_final(internal) RETURNS numeric
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_exact_final';
CREATE AGGREGATE rollup.exact_sum(x float8, y float8, sign integer) (
    SFUNC = rollup.exact_step, STYPE = internal, SSPACE = 1024, FINALFUNC = rollup.exact_final,
    COMBINEFUNC = rollup.exact_combine, SERIALFUNC = rollup.exact_serialize, DESERIALFUNC = rollup.exact_deserialize,
    PARALLEL = SAFE);

CREATE FUNCTION rollup.to_float(numeric) RETURNS float8
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_to_float';

-- A numeric quotient has only 16 digits for sure, one short of a float's, unless the dividend has more.
CREATE FUNCTION rollup.quotient(a numeric, b numeric) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN rollup.to_float((a * 1e30 + 0.00000000000000000000) / b * 1e-30);

-- n times the sum of the products of x's and y's deviations from their means. NaN if either has an infinity.
CREATE FUNCTION rollup.spread(n bigint, x numeric, y numeric, xy numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN n * xy - x * y + 0 * x + 0 * y;

CREATE FUNCTION rollup.float_variance(n bigint, lost integer, x numeric, xx numeric) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN n > lost THEN rollup.quotient(rollup.spread(n, x, x, xx), n::numeric * (n - lost)) END;

-- These two give the very digits that the server's own aggregates do.
CREATE FUNCTION rollup.numeric_variance(n bigint, lost integer, x numeric, xx numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN n <= lost THEN NULL
            WHEN rollup.spread(n, x, x, xx) = 0 THEN 0
            ELSE rollup.spread(n, x, x, xx) / (n::numeric * (n - lost)) END;

CREATE FUNCTION rollup.root(variance numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN coalesce(round(sqrt(round(variance, scale(variance) + 20)), scale(variance)), variance);

CREATE FUNCTION rollup.leaders_step(internal, anynonarray, integer, boolean) RETURNS internal
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_leaders_step';
CREATE FUNCTION rollup.leaders_values(internal, anynonarray, integer, boolean) RETURNS anyarray
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_leaders_values';
CREATE FUNCTION rollup.leaders_counts(internal, anynonarray, integer, boolean) RETURNS bigint[]
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_leaders_counts';
CREATE AGGREGATE rollup.leaders(anynonarray, sign integer, greatest_leads boolean) (
    SFUNC = rollup.leaders_step, STYPE = internal, FINALFUNC = rollup.leaders_values, FINALFUNC_EXTRA, PARALLEL = SAFE);
CREATE AGGREGATE rollup.leader_counts(anynonarray, sign integer, greatest_leads boolean) (
    SFUNC = rollup.leaders_step, STYPE = internal, FINALFUNC = rollup.leaders_counts, FINALFUNC_EXTRA, PARALLEL = SAFE);
CREATE FUNCTION rollup.merge_leaders(anyarray, bigint[], anyarray, bigint[], greatest_leads boolean) RETURNS anyarray
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_merge_leaders';
CREATE FUNCTION rollup.merge_leader_counts(anyarray, bigint[], anyarray, bigint[], greatest_leads boolean) RETURNS bigint[]
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_merge_leader_counts';

