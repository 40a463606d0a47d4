-- What a query that is answered from a rollup needs besides the parts' own functions.

CREATE AGGREGATE rollup.tally_total(bigint[]) (
    SFUNC = rollup.tally_merge, STYPE = bigint[], SSPACE = 64, INITCOND = '{}', COMBINEFUNC = rollup.tally_merge,
    PARALLEL = SAFE);

-- Each takes sorted values, and how many copies there are of each.
CREATE FUNCTION rollup.discrete_percentiles(anyarray, bigint[], fractions float8[]) RETURNS anyarray
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_discrete_percentiles';

CREATE FUNCTION rollup.continuous_percentiles(float8[], bigint[], fractions float8[]) RETURNS float8[]
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_continuous_percentiles';

CREATE FUNCTION rollup.commonest(anyarray, bigint[]) RETURNS anyelement
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_commonest';

