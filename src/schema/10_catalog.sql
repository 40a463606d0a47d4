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
    streams bigint[] NOT NULL DEFAULT '{}',
    refreshes bigint NOT NULL DEFAULT 0,
    own_writer xid8,
    own_number bigint,
    untrimmed bigint,
    ageing text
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
    written_by xid8 NOT NULL,
    first_unseen xid8 NOT NULL DEFAULT '0',
    running xid8[] NOT NULL DEFAULT '{}',
    alone boolean NOT NULL DEFAULT false
);
COMMENT ON TABLE rollup.decoder IS 'internal: how far the WAL has been decoded into the log';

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

