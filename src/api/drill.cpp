// rollup.drill and rollup.trace.
#include "analyze/lineage/lineage.h"
#include "analyze/measures.h"
#include "api/entry.h"
#include "audit/distinct_rows.h"
#include "catalog/rights.h"
#include "citus/calls.h"
#include "pg/nodes.h"

namespace rollup::api {
namespace {

int column_position(const catalog::Rollup& rollup, const char* name) {
    return static_cast<int>(std::ranges::find(rollup.result.names, name) - rollup.result.names.begin());
}

// The keys, except results of volatile calls, which would differ in a second run.
std::vector<int> repeatable_keys(const catalog::Rollup& rollup) {
    std::vector<int> keys = rollup.keys;
    const std::set<int> moving = analyze::volatile_columns(pg::view_query(rollup.definition.query));
    std::erase_if(keys, [&](int position) { return moving.contains(position); });
    return keys;
}

// A stored row may be behind its source, so it is looked for by what does not change: its id, and keys for an index.
std::vector<int> identifying_keys(const catalog::Rollup& rollup) {
    if (rollup.definition.options.lineage.empty()) return repeatable_keys(rollup);
    std::vector<int> keys = rollup.analysis.unique_key.value_or(rollup.analysis.group_keys);
    keys.insert(keys.end(),
                {column_position(rollup, analyze::row_id_column), column_position(rollup, analyze::source_id_column)});
    return keys;
}

// Level by level, so that a row that two ways lead to is listed at the smaller depth.
void trace_row(Oid table, Datum data, const ResultSet& result) {
    pg::Workspace workspace;
    audit::DistinctRows met(workspace);
    std::set<Oid> rollups;
    const auto step = [&](Oid from, Datum row) {
        const auto rollup = catalog::open_rollup(from);
        for (const auto& [source, upstream] : rollup->upstream) rollups.insert(upstream);
        audit::rows_behind(*rollup, audit::parse_key(*rollup, row, identifying_keys(*rollup)),
                           [&](const audit::SourceRow& behind) { met.add(behind); });
    };
    step(table, data);
    for (int depth = 1; met.has_unvisited(); depth++) {
        met.visit_new([&](const audit::SourceRow& row) {
            result.add({Int32GetDatum(depth), ObjectIdGetDatum(row.source), row.data});
            if (rollups.contains(row.source)) step(row.source, row.data);
        });
    }
    workspace.close();
}

}  // namespace
}  // namespace rollup::api

using namespace rollup;
using namespace rollup::api;

ROLLUP_FUNCTION(drill) {
    const Arguments arguments(fcinfo);
    const auto rollup = catalog::open_rollup(arguments.readable_rollup());
    const ResultSet result(fcinfo);
    if (rollup->definition.spread == catalog::Spread::sharded) {
        const char* key = pg::call(OidOutputFunctionCall, Oid{F_JSONB_OUT}, arguments.value(1, "key"));
        citus::call_on_shards(rollup->definition, {"drill", key}, result.rows());
        return 0;
    }
    citus::require_local_rows(rollup->definition, "drill");
    audit::rows_behind(*rollup, audit::parse_key(*rollup, arguments.value(1, "key"), repeatable_keys(*rollup)),
                       [&](const audit::SourceRow& row) {
                           result.add({ObjectIdGetDatum(row.source), row.data});
                       });
    return 0;
}

ROLLUP_FUNCTION(trace) {
    const Arguments arguments(fcinfo);
    const auto rollup = catalog::open_rollup(arguments.readable_rollup());
    if (rollup->definition.options.lineage.empty()) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 {fmt::format("rollup \"{}\" has no lineage", rollup->name()), "",
                  "Create it with lineage => true, or use rollup.drill()."});
    }
    const ResultSet result(fcinfo);
    if (!arguments.given(1)) return 0;
    // A row that is still pending is not in the table, and is looked for by its id alone.
    const std::string sql = fmt::format(
        "SELECT coalesce((SELECT to_jsonb(stored.*) FROM {} stored WHERE _row_id = $1 LIMIT 1), "
        "jsonb_build_object('_row_id', $1))",
        rollup->result.sql);
    const std::array id{pg::Parameter{UUIDOID, arguments.value(1, "row_id"), false}};
    pg::Workspace workspace;
    pg::Rows stored;
    catalog::as_owner(rollup->definition, [&] {
        pg::without_forced_row_security([&] { stored = pg::run({sql, pg::Planning::cached, id}, workspace); });
    });
    stored.each([&](TupleTableSlot* row) { trace_row(rollup->definition.table, row->tts_values[0], result); });
    workspace.close();
    return 0;
}

// A name-based UUID (version 5), in a namespace that is this extension's own.
ROLLUP_PLAIN_FUNCTION(uuid) {
    constexpr std::array<uint8, UUID_LEN> space{0x6f, 0x1c, 0x52, 0x9e, 0x8b, 0x47, 0x4d, 0x0a,
                                                0xa3, 0xd5, 0x71, 0xe2, 0x0c, 0x96, 0xb8, 0x34};
    Jsonb* value = PG_GETARG_JSONB_P(0);
    const char* local = JsonbToCString(nullptr, &value->root, static_cast<int>(VARSIZE(value)));
    const char* name = pg_server_to_any(local, static_cast<int>(strlen(local)), PG_UTF8);
    auto* digest = static_cast<uint8*>(palloc(SHA1_DIGEST_LENGTH));
    pg_cryptohash_ctx* hash = pg_cryptohash_create(PG_SHA1);
    if (pg_cryptohash_init(hash) < 0 || pg_cryptohash_update(hash, space.data(), space.size()) < 0 ||
        pg_cryptohash_update(hash, reinterpret_cast<const uint8*>(name), strlen(name)) < 0 ||
        pg_cryptohash_final(hash, digest, SHA1_DIGEST_LENGTH) < 0) {
        elog(ERROR, "could not compute SHA-1: %s", pg_cryptohash_error(hash));
    }
    pg_cryptohash_free(hash);
    digest[6] = (digest[6] & 0x0F) | 0x50;
    digest[8] = (digest[8] & 0x3F) | 0x80;
    PG_RETURN_POINTER(digest);
}
