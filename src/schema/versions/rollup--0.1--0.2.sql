\echo Use "ALTER EXTENSION rollup UPDATE" to load this file. \quit

CREATE FUNCTION rollup.lock_for_update() RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_lock_for_update';
SELECT rollup.lock_for_update();
DROP FUNCTION rollup.lock_for_update();

-- The column keeps its place, by which the library finds it.
ALTER TABLE rollup.control RENAME from_wal TO streams;
ALTER TABLE rollup.control
    ALTER streams DROP DEFAULT, ALTER streams TYPE bigint[] USING '{}', ALTER streams SET DEFAULT '{}',
    ADD own_writer xid8, ADD own_number bigint, ADD untrimmed bigint, ADD ageing text;

ALTER TABLE rollup.decoder
    ADD first_unseen xid8 NOT NULL DEFAULT '0', ADD running xid8[] NOT NULL DEFAULT '{}',
    ADD alone boolean NOT NULL DEFAULT false;
COMMENT ON TABLE rollup.decoder IS 'internal: how far the WAL has been decoded into the log';

-- A batch fills a page at most, and is better left in line. Giving pages back would make vacuum wait for writers.
CREATE TABLE rollup.log (
    stream bigint NOT NULL,
    writer xid8 NOT NULL,
    number bigint NOT NULL,
    at timestamptz NOT NULL,
    changes integer NOT NULL,
    source smallint NOT NULL,
    has_updates boolean NOT NULL,
    batch rollup.batch,
    marker text
) USING heap WITH (toast_tuple_target = 8160, vacuum_truncate = off);
CREATE INDEX log_index ON rollup.log (stream, writer, number);
COMMENT ON TABLE rollup.log IS 'internal: the changes to sources that some rollup has still to apply';

CREATE TABLE rollup.trimmed (
    stream bigint PRIMARY KEY,
    times bigint NOT NULL,
    first_unseen xid8 NOT NULL,
    running xid8[] NOT NULL
) USING heap;
COMMENT ON TABLE rollup.trimmed IS 'internal: how far each stream of the log has been deleted';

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

CREATE FUNCTION rollup.drop_unless_sealed(name regclass)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_drop_unless_sealed';
COMMENT ON FUNCTION rollup.drop_unless_sealed IS 'drops a rollup, but fails if it has seals or a retention';

CREATE FUNCTION rollup.move_source(old regclass, new regclass, populate boolean = true)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_move_source';
COMMENT ON FUNCTION rollup.move_source IS 'makes every rollup that reads one table or view read another';

-- COPY FROM into a source calls this once. See src/capture/trigger/copy.h.
CREATE FUNCTION rollup.copying() RETURNS boolean LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'rollup_copying';

-- Each takes sorted values, and how many copies there are of each.
CREATE FUNCTION rollup.discrete_percentiles(anyarray, bigint[], fractions float8[]) RETURNS anyarray
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_discrete_percentiles';

CREATE FUNCTION rollup.continuous_percentiles(float8[], bigint[], fractions float8[]) RETURNS float8[]
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_continuous_percentiles';

-- The state of another aggregate, whose transition function is the step. A row that is a seed sets it.
CREATE FUNCTION rollup.resume_step(internal, regprocedure, anyelement, boolean, anyelement, VARIADIC "any") RETURNS internal
LANGUAGE c IMMUTABLE AS 'MODULE_PATHNAME', 'rollup_resume_step';
CREATE FUNCTION rollup.resume_state(internal, regprocedure, anyelement, boolean, anyelement, VARIADIC "any") RETURNS anyelement
LANGUAGE c IMMUTABLE AS 'MODULE_PATHNAME', 'rollup_resume_state';
CREATE AGGREGATE rollup.resume(step regprocedure, initial anyelement, is_seed boolean, seed anyelement, VARIADIC "any") (
    SFUNC = rollup.resume_step, STYPE = internal, FINALFUNC = rollup.resume_state, FINALFUNC_EXTRA);

CREATE FUNCTION rollup.commonest(anyarray, bigint[]) RETURNS anyelement
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_commonest';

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

-- Users' views may read rollup.seals, so it is not dropped.
ALTER FUNCTION rollup.seals_of RENAME TO seals_of_0_1;
CREATE FUNCTION rollup.seals_of(name regclass) RETURNS TABLE (predicate text, sealed_at timestamptz, kind text)
LANGUAGE c STABLE STRICT ROWS 10 COST 1000 AS 'MODULE_PATHNAME', 'rollup_seals';
CREATE OR REPLACE VIEW rollup.seals AS SELECT l.name, s.* FROM rollup.list() l, rollup.seals_of(l.name) s;
DROP FUNCTION rollup.seals_of_0_1;

CREATE FUNCTION rollup.wait(name regclass, timeout interval = '1 minute') RETURNS boolean
LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_wait';
COMMENT ON FUNCTION rollup.wait IS 'waits until the table holds every change that was committed before the call';

CREATE FUNCTION rollup.notify() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_notify';
COMMENT ON FUNCTION rollup.notify IS 'as an AFTER trigger, sends the name of its table to a channel';

-- src/pg/row_counter.h says how these figures get into the tags of locks. For a moment there may be two of a kind.
-- Others cannot yet see a rollup that is being created, so its name shows as a number.
CREATE OR REPLACE VIEW rollup.progress WITH (security_barrier) AS
SELECT k.classid::regclass AS name, k.pid,
       rollup.to_time(((k.phase & 4294967295) * 1000 + (k.phase >> 32) % 1000) * 1000) AS started_at,
       (ARRAY['reading changes', 'applying changes', 'running the query', 'writing rows',
              'building indexes'])[(k.phase >> 32) / 1000 + 1] AS phase,
       coalesce(k.done, 0) AS rows_done, coalesce(k.expected, 0) AS rows_expected
FROM (SELECT classid, pid, max(figure) FILTER (WHERE mode = 'AccessShareLock') AS phase,
             max(figure) FILTER (WHERE mode = 'RowShareLock') AS done,
             max(figure) FILTER (WHERE mode = 'RowExclusiveLock') AS expected
      FROM pg_locks, LATERAL (SELECT (objsubid::bigint << 32) + objid::bigint) tag (figure)
      WHERE locktype = 'userlock' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
      GROUP BY classid, pid) k
WHERE k.phase IS NOT NULL
  AND (k.classid IN (SELECT name FROM rollup.list()) OR pg_has_role('pg_monitor', 'USAGE')
       OR pg_has_role((SELECT usesysid FROM pg_stat_get_activity(k.pid)), 'USAGE'));
COMMENT ON VIEW rollup.progress IS 'the refreshes that are running, and how far each has come';

CREATE FUNCTION rollup.culprits(name regclass) RETURNS TABLE (source regclass, data jsonb, error text)
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'rollup_culprits';
COMMENT ON FUNCTION rollup.culprits IS 'returns the source rows on which the query raises an error';

-- Only its queries call these. See src/analyze/lineage/attempts.h.
CREATE FUNCTION rollup.attempt(anyelement, number integer, ids text, VARIADIC "any") RETURNS anyelement
LANGUAGE c STABLE COST 3 AS 'MODULE_PATHNAME', 'rollup_attempt';
CREATE FUNCTION rollup.bundle(ids text) RETURNS text LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'rollup_bundle';

CREATE FUNCTION rollup.explain_shards(query text, distribution jsonb = NULL,
                                      OUT kept text, OUT reason text, OUT on_each_shard text, OUT on_coordinator text)
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'rollup_explain_shards';
COMMENT ON FUNCTION rollup.explain_shards IS 'says where a rollup of Citus tables would keep its rows';

CREATE FUNCTION rollup.shards_of(name regclass)
RETURNS TABLE (shard_id bigint, node_name text, node_port integer, state text, pending_changes bigint, lag interval,
               last_error text)
LANGUAGE c STABLE STRICT ROWS 32 COST 100000 AS 'MODULE_PATHNAME', 'rollup_shards';

CREATE VIEW rollup.shards AS SELECT l.name, s.* FROM rollup.list() l, rollup.shards_of(l.name) s;
COMMENT ON VIEW rollup.shards IS 'the node and the state of each shard of a rollup of Citus tables';

-- A coordinator calls these on its nodes. See src/citus/README.md.
CREATE FUNCTION rollup.on_shard(id text, shard_id bigint, protocol text, "order" text, arguments text[])
RETURNS SETOF text[] LANGUAGE c ROWS 1 AS 'MODULE_PATHNAME', 'rollup_on_shard';
CREATE FUNCTION rollup.shards_here(id text, protocol text) RETURNS TABLE (shard_id bigint, name regclass, token text)
LANGUAGE c ROWS 8 AS 'MODULE_PATHNAME', 'rollup_shards_here';
CREATE FUNCTION rollup.shard_rows(id text, shard_id bigint) RETURNS SETOF record
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'rollup_shard_rows';
CREATE FUNCTION rollup.may_read_shards(id text) RETURNS boolean
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'rollup_may_read_shards';

-- Stored views name this one, so it must stay as it is.
CREATE FUNCTION rollup.is_answered(stand_in regclass) RETURNS boolean
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'rollup_is_answered';

-- Default privileges are meant for users' objects.
DO $$
DECLARE
    revocation text;
BEGIN
    FOR revocation IN
        SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', oid::regclass,
                               CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM pg_class, aclexplode(relacl)
        WHERE oid IN ('rollup.log'::regclass, 'rollup.trimmed'::regclass, 'rollup.retention'::regclass,
                      'rollup.shards'::regclass) AND grantee <> relowner
    LOOP
        EXECUTE revocation;
    END LOOP;
END $$;

GRANT SELECT ON rollup.retention, rollup.shards TO PUBLIC;

CREATE FUNCTION rollup.update_from_0_1() RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_update_from_0_1';
SELECT rollup.update_from_0_1();
DROP FUNCTION rollup.update_from_0_1();

DO $$
DECLARE
    routine regprocedure;
BEGIN
    FOR routine IN SELECT oid FROM pg_proc
                   WHERE pronamespace = 'rollup'::regnamespace AND obj_description(oid, 'pg_proc') IS NULL LOOP
        EXECUTE format('COMMENT ON ROUTINE %s IS %L', routine, 'internal: may change in any release');
    END LOOP;
END $$;
