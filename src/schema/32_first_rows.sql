-- The aggregates that pick one row of a group, and the part that keeps them.

CREATE FUNCTION rollup.pick_first(internal, anyelement, "any") RETURNS internal
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_pick_first';
CREATE FUNCTION rollup.pick_last(internal, anyelement, "any") RETURNS internal
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_pick_last';
CREATE FUNCTION rollup.pick_combine(internal, internal) RETURNS internal
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_pick_combine';
CREATE FUNCTION rollup.pick_serialize(internal) RETURNS bytea
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_pick_serialize';
CREATE FUNCTION rollup.pick_deserialize(bytea, internal) RETURNS internal
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_pick_deserialize';
CREATE FUNCTION rollup.pick_final(internal, anyelement, "any") RETURNS anyelement
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_pick_final';
CREATE AGGREGATE rollup.first(value anyelement, "order" "any") (
    SFUNC = rollup.pick_first, STYPE = internal, SSPACE = 128, FINALFUNC = rollup.pick_final, FINALFUNC_EXTRA,
    COMBINEFUNC = rollup.pick_combine, SERIALFUNC = rollup.pick_serialize, DESERIALFUNC = rollup.pick_deserialize,
    PARALLEL = SAFE);
COMMENT ON AGGREGATE rollup.first(anyelement, "any") IS 'the value of the row with the least order that is not NULL';
CREATE AGGREGATE rollup.last(value anyelement, "order" "any") (
    SFUNC = rollup.pick_last, STYPE = internal, SSPACE = 128, FINALFUNC = rollup.pick_final, FINALFUNC_EXTRA,
    COMBINEFUNC = rollup.pick_combine, SERIALFUNC = rollup.pick_serialize, DESERIALFUNC = rollup.pick_deserialize,
    PARALLEL = SAFE);
COMMENT ON AGGREGATE rollup.last(anyelement, "any") IS 'the value of the row with the greatest order that is not NULL';

CREATE FUNCTION rollup.pick_head(internal, anyelement) RETURNS internal
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_pick_head';
CREATE FUNCTION rollup.pick_final(internal, anyelement) RETURNS anyelement
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_pick_final';
CREATE AGGREGATE rollup.head(anyelement) (
    SFUNC = rollup.pick_head, STYPE = internal, SSPACE = 128, FINALFUNC = rollup.pick_final, FINALFUNC_EXTRA,
    PARALLEL = SAFE);

CREATE FUNCTION rollup.leading_rows_step(internal, record, text) RETURNS internal
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_leading_rows_step';
CREATE FUNCTION rollup.leading_rows_final(internal) RETURNS record[]
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_leading_rows_final';
CREATE AGGREGATE rollup.leading_rows(record, directions text) (
    SFUNC = rollup.leading_rows_step, STYPE = internal, SSPACE = 2048, FINALFUNC = rollup.leading_rows_final,
    PARALLEL = SAFE);
CREATE FUNCTION rollup.merge_leading_rows(directions text, first record, spares record, stored_rows bigint,
                                          came record[], came_rows bigint, went record[], went_rows bigint)
RETURNS record[] LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_merge_leading_rows';
CREATE FUNCTION rollup.leading_field(record[], field integer, anyelement) RETURNS anyelement
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_leading_field';
CREATE FUNCTION rollup.spare_fields(record[], field integer, anynonarray, group_rows bigint) RETURNS anyarray
LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_spare_fields';

