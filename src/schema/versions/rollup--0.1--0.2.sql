\echo Use "ALTER EXTENSION rollup UPDATE" to load this file. \quit

CREATE FUNCTION rollup.lock_for_update() RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_lock_for_update';
SELECT rollup.lock_for_update();
DROP FUNCTION rollup.lock_for_update();

-- The column keeps its place, by which the library finds it.
ALTER TABLE rollup.control RENAME from_wal TO streams;
ALTER TABLE rollup.control
    ALTER streams DROP DEFAULT, ALTER streams TYPE bigint[] USING '{}', ALTER streams SET DEFAULT '{}',
    ADD own_writer xid8, ADD own_number bigint, ADD untrimmed bigint;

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

-- COPY FROM into a source calls this once. See src/capture/trigger/copy.h.
CREATE FUNCTION rollup.copying() RETURNS boolean LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'rollup_copying';
COMMENT ON FUNCTION rollup.copying() IS 'internal: may change in any release';

-- Each takes sorted values, and how many copies there are of each.
CREATE FUNCTION rollup.discrete_percentiles(anyarray, bigint[], fractions float8[]) RETURNS anyarray
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_discrete_percentiles';

CREATE FUNCTION rollup.continuous_percentiles(float8[], bigint[], fractions float8[]) RETURNS float8[]
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_continuous_percentiles';

CREATE FUNCTION rollup.commonest(anyarray, bigint[]) RETURNS anyelement
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'rollup_commonest';

COMMENT ON FUNCTION rollup.discrete_percentiles IS 'internal: may change in any release';
COMMENT ON FUNCTION rollup.continuous_percentiles IS 'internal: may change in any release';
COMMENT ON FUNCTION rollup.commonest IS 'internal: may change in any release';

-- Default privileges are meant for users' objects.
DO $$
DECLARE
    revocation text;
BEGIN
    FOR revocation IN
        SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', oid::regclass,
                               CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM pg_class, aclexplode(relacl)
        WHERE oid IN ('rollup.log'::regclass, 'rollup.trimmed'::regclass) AND grantee <> relowner
    LOOP
        EXECUTE revocation;
    END LOOP;
END $$;

CREATE FUNCTION rollup.update_from_0_1() RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'rollup_update_from_0_1';
SELECT rollup.update_from_0_1();
DROP FUNCTION rollup.update_from_0_1();
