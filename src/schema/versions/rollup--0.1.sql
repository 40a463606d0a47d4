\echo Use "CREATE EXTENSION rollup" to load this file. \quit

CREATE SCHEMA rollup;
COMMENT ON SCHEMA rollup IS 'functions and views of the rollup extension';
CREATE SCHEMA rollup_data;
COMMENT ON SCHEMA rollup_data IS 'the hidden tables and views of each rollup';
GRANT USAGE ON SCHEMA rollup, rollup_data TO PUBLIC;

-- No dump holds the rows of these tables, so a restored rollup is built again.

CREATE TABLE rollup.control (
    rollup oid PRIMARY KEY,
    fingerprint bigint,
    rebuild_reason text,
    stages_valid boolean NOT NULL DEFAULT true,
    installed_by xid8,
    first_unseen xid8,
    running xid8[] NOT NULL DEFAULT '{}',
    clock timestamptz,
    refreshed_at timestamptz,
    duration bigint,
    timings float8[] NOT NULL DEFAULT '{}',
    errors integer NOT NULL DEFAULT 0,
    failed_at timestamptz,
    error text,
    seals_changed_at timestamptz,
    from_wal boolean NOT NULL DEFAULT false,
    refreshes bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 50);
COMMENT ON TABLE rollup.control IS 'internal: what is known about the stored rows of each rollup';

CREATE TABLE rollup.refreshes (
    rollup oid,
    slot integer,
    started_at timestamptz NOT NULL,
    duration interval NOT NULL,
    method text NOT NULL,
    reason text NOT NULL,
    changes bigint NOT NULL,
    rows_written bigint NOT NULL,
    error text,
    PRIMARY KEY (rollup, slot)
) WITH (fillfactor = 80);
COMMENT ON TABLE rollup.refreshes IS 'internal: the rows of rollup.history';

CREATE TABLE rollup.decoder (
    single boolean PRIMARY KEY CHECK (single),
    decoded_to pg_lsn NOT NULL,
    written_by xid8 NOT NULL
);
COMMENT ON TABLE rollup.decoder IS 'internal: how far the WAL has been decoded into the delta tables';

CREATE UNLOGGED TABLE rollup.uncrashed (rollup oid PRIMARY KEY);
COMMENT ON TABLE rollup.uncrashed IS 'internal: rollups whose unlogged sources no crash has emptied';

CREATE FUNCTION rollup.to_time(microseconds bigint) RETURNS timestamptz
LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE AS 'int8up';

CREATE TYPE rollup.batch;
CREATE FUNCTION rollup.batch_in(cstring) RETURNS rollup.batch
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_batch_in';
CREATE FUNCTION rollup.batch_out(rollup.batch) RETURNS cstring
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_batch_out';
CREATE TYPE rollup.batch (INPUT = rollup.batch_in, OUTPUT = rollup.batch_out, ALIGNMENT = double, STORAGE = external);
COMMENT ON TYPE rollup.batch IS 'internal: packed changes to a source';

CREATE FUNCTION rollup.capture() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_capture';
REVOKE ALL ON FUNCTION rollup.capture() FROM PUBLIC;
CREATE FUNCTION rollup.guard() RETURNS trigger LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_guard';

CREATE FUNCTION rollup.ddl_event() RETURNS event_trigger LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_ddl_event';
CREATE EVENT TRIGGER rollup_ddl_start ON ddl_command_start EXECUTE FUNCTION rollup.ddl_event();
-- Event triggers fire by name. This one comes before users' own, which may write the tables that it is about to read.
CREATE EVENT TRIGGER _rollup_ddl_end ON ddl_command_end EXECUTE FUNCTION rollup.ddl_event();
ALTER EVENT TRIGGER rollup_ddl_start ENABLE ALWAYS;
ALTER EVENT TRIGGER _rollup_ddl_end ENABLE ALWAYS;

CREATE FUNCTION rollup.live_handler() RETURNS fdw_handler LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_live_handler';
CREATE FOREIGN DATA WRAPPER rollup HANDLER rollup.live_handler;
CREATE SERVER rollup FOREIGN DATA WRAPPER rollup;

-- A live view names this function to keep its reader out of parallel mode, where no subtransaction may start.
CREATE FUNCTION rollup.serial() RETURNS boolean LANGUAGE sql STABLE PARALLEL UNSAFE RETURN true;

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


-- The server's functions of these names, for many rows.

CREATE FUNCTION rollup.date_trunc(text, timestamptz) RETURNS timestamptz
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_trunc_timestamptz';
CREATE FUNCTION rollup.date_trunc(text, timestamp) RETURNS timestamp
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_trunc_timestamp';
CREATE FUNCTION rollup.date(timestamptz) RETURNS date
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_date_of_timestamptz';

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

-- What a query that is answered from a rollup needs besides the parts' own functions.

CREATE AGGREGATE rollup.tally_total(bigint[]) (
    SFUNC = rollup.tally_merge, STYPE = bigint[], SSPACE = 64, INITCOND = '{}', COMBINEFUNC = rollup.tally_merge,
    PARALLEL = SAFE);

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
COMMENT ON FUNCTION rollup.late IS 'lists the sealed groups that differ from what the query gives today';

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

-- The rollups that the user may know of, and whether the user may also see their error texts.
CREATE FUNCTION rollup.list() RETURNS TABLE (name regclass, readable boolean)
LANGUAGE c STABLE ROWS 10 AS 'MODULE_PATHNAME', 'rollup_list';

CREATE FUNCTION rollup.status_of(name regclass)
RETURNS TABLE (refresh text, capture text, strategy text, state text, pending_changes bigint, lag interval,
               last_refresh_at timestamptz, last_error text, errors integer, next_refresh_at timestamptz,
               version integer, stored_bytes bigint, source_bytes bigint, query text, wal_bytes bigint)
LANGUAGE c STABLE STRICT ROWS 1 COST 1000 AS 'MODULE_PATHNAME', 'rollup_status';

CREATE VIEW rollup.status AS SELECT l.name, s.* FROM rollup.list() l, rollup.status_of(l.name) s;
COMMENT ON VIEW rollup.status IS 'the options, state and size of each rollup';

CREATE VIEW rollup.history WITH (security_barrier) AS
SELECT l.name, r.started_at, r.duration, r.method,
       CASE WHEN l.readable OR r.reason NOT LIKE '% failed: %' THEN r.reason END AS reason,
       r.changes, r.rows_written, CASE WHEN l.readable THEN r.error END AS error
FROM rollup.list() l JOIN rollup.refreshes r ON r.rollup = l.name::oid;
COMMENT ON VIEW rollup.history IS 'the last 100 refreshes of each rollup';

CREATE FUNCTION rollup.measures_of(name regclass)
RETURNS TABLE (column_name text, role text, additive boolean, maintenance text, reroll text)
LANGUAGE c STABLE STRICT ROWS 5 COST 1000 AS 'MODULE_PATHNAME', 'rollup_measures';

CREATE VIEW rollup.measures AS SELECT l.name, m.* FROM rollup.list() l, rollup.measures_of(l.name) m;
COMMENT ON VIEW rollup.measures IS 'for each column of a rollup: how it is kept, and how it may be aggregated again';

CREATE FUNCTION rollup.dependencies_of(name regclass) RETURNS TABLE (source regclass, depth integer)
LANGUAGE c STABLE STRICT ROWS 3 COST 1000 AS 'MODULE_PATHNAME', 'rollup_dependencies';

CREATE VIEW rollup.dependencies AS SELECT l.name, d.* FROM rollup.list() l, rollup.dependencies_of(l.name) d;
COMMENT ON VIEW rollup.dependencies IS 'the tables that each rollup reads, directly or through other rollups';

CREATE FUNCTION rollup.seals_of(name regclass) RETURNS TABLE (predicate text, sealed_at timestamptz)
LANGUAGE c STABLE STRICT ROWS 10 COST 1000 AS 'MODULE_PATHNAME', 'rollup_seals';

CREATE VIEW rollup.seals AS SELECT l.name, s.* FROM rollup.list() l, rollup.seals_of(l.name) s;
COMMENT ON VIEW rollup.seals IS 'the predicates for which groups of each rollup are frozen';

-- src/refresh/progress.cpp writes these figures into the tag of a lock. Others cannot yet see a rollup that is being
-- created, so its name shows as a number.
CREATE VIEW rollup.progress WITH (security_barrier) AS
SELECT k.classid::regclass AS name, k.pid,
       rollup.to_time((k.objid::bigint * 1000 + k.objsubid % 1000) * 1000) AS started_at,
       (ARRAY['reading changes', 'applying changes', 'running the query', 'writing rows',
              'building indexes'])[k.objsubid / 1000 + 1] AS phase
FROM pg_locks k
WHERE k.locktype = 'userlock' AND k.database = (SELECT oid FROM pg_database WHERE datname = current_database())
  AND (k.classid IN (SELECT name FROM rollup.list()) OR pg_has_role('pg_monitor', 'USAGE')
       OR pg_has_role((SELECT usesysid FROM pg_stat_get_activity(k.pid)), 'USAGE'));
COMMENT ON VIEW rollup.progress IS 'the refreshes that are running, and the phase of each';

CREATE FUNCTION rollup.advise() RETURNS TABLE (name regclass, kind text, reason text, fix text)
LANGUAGE c ROWS 10 AS 'MODULE_PATHNAME', 'rollup_advise';
COMMENT ON FUNCTION rollup.advise IS 'lists rollups that do not earn their keep, and queries that lack one, with a fix for each';

CREATE FUNCTION rollup.savings_of(name regclass)
RETURNS TABLE (table_reads bigint, live_reads bigint, rewritten_reads bigint, refreshes bigint, query_time interval,
               time_saved interval, time_spent interval)
LANGUAGE c STABLE STRICT ROWS 1 COST 1000 AS 'MODULE_PATHNAME', 'rollup_savings';
COMMENT ON FUNCTION rollup.savings_of IS 'internal: one row of rollup.savings';

CREATE VIEW rollup.savings AS SELECT l.name, s.* FROM rollup.list() l, rollup.savings_of(l.name) s;
COMMENT ON VIEW rollup.savings IS 'the reads and refreshes of each rollup, and the time saved beside the time spent';


-- A publication FOR ALL TABLES holds the publisher's rollups and control rows. Each server keeps its own, and the other's
-- would make them wrong. A subscription skips the changes to a table that it does not list.
CREATE FUNCTION rollup.leave_out_of_subscriptions() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    rollups text;
BEGIN
    WITH removed AS (
        DELETE FROM pg_subscription_rel USING pg_class
        WHERE oid = srrelid AND (relnamespace IN ('rollup'::regnamespace, 'rollup_data'::regnamespace)
                                 OR oid IN (SELECT name FROM rollup.list()))
        RETURNING oid::regclass::text AS name, relnamespace::regnamespace::text AS schema)
    SELECT string_agg(name, ', ' ORDER BY name) INTO rollups FROM removed WHERE schema NOT IN ('rollup', 'rollup_data');
    IF rollups IS NOT NULL THEN
        RAISE NOTICE 'the subscription leaves out these rollups: %', rollups
        USING DETAIL = 'They follow their sources on this server.';
    END IF;
END $$;
CREATE EVENT TRIGGER rollup_subscription ON ddl_command_end WHEN TAG IN ('CREATE SUBSCRIPTION', 'ALTER SUBSCRIPTION')
EXECUTE FUNCTION rollup.leave_out_of_subscriptions();
ALTER EVENT TRIGGER rollup_subscription ENABLE ALWAYS;

-- Default privileges are meant for users' objects. On these they would show every rollup's errors, and let a role
-- attach its own code to tables that the extension writes as a superuser.
DO $$
DECLARE
    revocation text;
BEGIN
    FOR revocation IN
        SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', object,
                               CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM (SELECT 'TABLE ' || oid::regclass, relowner, relacl FROM pg_class WHERE relnamespace = 'rollup'::regnamespace
              UNION ALL
              SELECT 'SCHEMA ' || nspname, nspowner, nspacl FROM pg_namespace WHERE nspname IN ('rollup', 'rollup_data')
             ) objects (object, owner, acl), aclexplode(acl)
        WHERE grantee <> owner
    LOOP
        EXECUTE revocation;
    END LOOP;

    GRANT USAGE ON SCHEMA rollup, rollup_data TO PUBLIC;
    -- Each view shows only what its reader may know.
    EXECUTE (SELECT format('GRANT SELECT ON %s TO PUBLIC', string_agg(oid::regclass::text, ', ')) FROM pg_class
             WHERE relnamespace = 'rollup'::regnamespace AND relkind = 'v');
END $$;

-- What it takes to restore a dump of one's own rollups.
GRANT CREATE ON SCHEMA rollup_data TO pg_database_owner;
GRANT USAGE ON FOREIGN SERVER rollup TO pg_database_owner;
GRANT EXECUTE ON FUNCTION rollup.capture() TO pg_database_owner;
DO $$
DECLARE
    routine regprocedure;
BEGIN
    FOR routine IN SELECT oid FROM pg_proc
                   WHERE pronamespace = 'rollup'::regnamespace AND obj_description(oid, 'pg_proc') IS NULL LOOP
        EXECUTE format('COMMENT ON ROUTINE %s IS %L', routine, 'internal: may change in any release');
    END LOOP;
END $$;
