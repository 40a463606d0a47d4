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

