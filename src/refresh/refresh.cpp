#include "refresh/refresh.h"

#include "analyze/facts/table_kinds.h"
#include "capture/trigger/trigger.h"
#include "capture/wal/decoder.h"
#include "catalog/nodes.h"
#include "catalog/own_tables.h"
#include "engine/unversioned_ddl.h"
#include "log/trim.h"
#include "pg/compat.h"
#include "pg/giving_way.h"
#include "pg/nodes.h"
#include "pg/restore.h"
#include "refresh/mend_apart.h"
#include "refresh/one_rollup.h"

namespace rollup::refresh {
namespace {

void require_read_committed() {
    if (!IsolationUsesXactSnapshot()) return;
    pg::fail(ERRCODE_INVALID_TRANSACTION_STATE,
             {"a rollup that captures from the WAL can be refreshed only at READ COMMITTED", "",
              "Refresh it in a transaction of its own."});
}

Refreshed refresh_in_order(const catalog::Pipeline& pipeline, Oid target, Method method, bool decodes) {
    const pg::ScratchMemory scratch;
    std::vector<std::pair<Oid, Refresh>> steps;
    for (const Oid table : pipeline.order()) {
        if (table == target || pg::relation_facts(table))
            steps.emplace_back(table, Refresh(table, table == target ? method : Method::automatic));
    }
    for (auto& [table, step] : steps) step.ask_nodes(pipeline, table == target);
    Refreshed result;
    std::vector<int64> streams;
    pg::with_snapshot(pg::call([] { return GetTransactionSnapshot(); }), [&] {
        // After the snapshot, so that every commit that it sees is decoded.
        if (decodes) capture::decode();
        for (auto& [table, step] : steps) {
            const catalog::HistoryEntry entry = step.run(table == target);
            if (table == target) result.entry = entry;
            std::ranges::copy(step.streams_to_trim(), std::back_inserter(streams));
        }
    });
    result.trimmed = log::trim(streams);
    return result;
}

bool any_has_shards(const catalog::Pipeline& pipeline) {
    return std::ranges::any_of(pipeline.rollups, [](const auto& member) { return member.second.has_shards(); });
}

catalog::Pipeline users_pipeline(Oid table, bool upstream) {
    const auto follow = [&](const catalog::Definition& above) {
        if (!upstream || catalog::follows_along(above) || pg::call(pg::owns_relation, above.table, GetUserId()))
            return upstream;
        pg::report(NOTICE, {fmt::format("upstream rollup {} is not refreshed", pg::relation_sql(above.table)),
                            "It is manual or paused, and another role's."});
        return false;
    };
    return catalog::pipeline_of(catalog::get_definition(table), follow);
}

}  // namespace

std::string to_string(Method method) {
    return method == Method::automatic ? "auto" : method == Method::incremental ? "incremental" : "full";
}

bool is_dearer(const std::string& method, const std::string& other) {
    constexpr std::array<std::string_view, 4> methods{"none", "delta", "recompute", "full"};
    return std::ranges::find(methods, method) > std::ranges::find(methods, other);
}

void require_captured(const std::vector<Oid>& tables, const char* action) {
    if (!capture::is_behind(tables)) return;
    pg::fail(ERRCODE_OBJECT_IN_USE,
             {fmt::format("cannot {} a rollup in the middle of a statement that writes its source", action), "",
              "Do it in a statement of its own."});
}

Refreshed refresh(const catalog::Pipeline& pipeline, Oid target, Method method) {
    catalog::require_updated();
    // A trigger on a table could otherwise start a second refresh inside the first.
    static auto& running = *new std::vector<Oid>;
    const pg::Restore leave(running, running);
    const bool decodes =
        std::ranges::any_of(pipeline.rollups, [](const auto& member) { return member.second.options.from_wal(); });
    if (decodes) {
        require_read_committed();
        capture::make_slot();
    }
    for (const auto& [table, definition] : pipeline.rollups) {
        if (core::holds(running, table)) {
            pg::fail(ERRCODE_OBJECT_IN_USE, {fmt::format("rollup \"{}\" is already being refreshed by this session",
                                                         pg::relation_name(table))});
        }
        running.push_back(table);
    }
    const auto take_turn = [&] {
        // Everyone locks in the order of the OIDs.
        for (const auto& [table, definition] : pipeline.rollups) catalog::lock_rollup(table);
        if (decodes) capture::ensure_slot();
        for (const auto& [table, definition] : pipeline.rollups) mend_apart(table);
    };
    // The mending errand waits for writers, who may in turn wait for these locks. It runs only if this transaction has
    // not written, so only then is giving_way() needed.
    GetTopTransactionIdIfAny() == InvalidTransactionId ? pg::giving_way(take_turn) : take_turn();
    for (const Oid table : analyze::has_citus() || any_has_shards(pipeline) ? pipeline.order() : std::vector<Oid>{})
        catalog::nodes->settle(table);

    // A refresh holds no lock that keeps a partition from being attached. If one was, the refresh fails, and is tried
    // again under a new snapshot.
    const auto has_families = [](const auto& member) { return engine::has_families(member.second); };
    const int tries = !IsolationUsesXactSnapshot() && std::ranges::any_of(pipeline.rollups, has_families) ? 5 : 1;
    for (int attempt = 1; attempt < tries; attempt++) {
        try {
            Refreshed result;
            pg::subtransaction([&] { result = refresh_in_order(pipeline, target, method, decodes); });
            return result;
        } catch (const pg::Error& error) {
            if (error.sqlstate() != ERRCODE_T_R_SERIALIZATION_FAILURE) throw;
        }
    }
    return refresh_in_order(pipeline, target, method, decodes);
}

void rebuild_under_active_snapshot(Oid table) {
    if (catalog::get_definition(table).options.from_wal()) capture::decode();
    Refresh(table, Method::full).run(true);
}

Refreshed refresh(Oid table, Method method, bool upstream) {
    return refresh(users_pipeline(table, upstream), table, method);
}

void catch_up(Oid table) { refresh(users_pipeline(table, true), InvalidOid, Method::automatic); }

}  // namespace rollup::refresh
