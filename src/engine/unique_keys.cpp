#include "engine/unique_keys.h"

#include "log/delta.h"
#include "pg/catalog.h"
#include "pg/replication.h"

namespace rollup::engine {
namespace {

// A plan can rely only on a key that it reads whole.
bool reads_a_key(const core::Plan& plan, int source) {
    const std::set<int> read = plan.attributes(source);
    const auto is_read = [&](const std::vector<int>& key) {
        return std::ranges::all_of(key, [&](int attribute) { return read.contains(attribute); });
    };
    return std::ranges::any_of(plan.nodes, [&](const core::Node& node) {
        const auto* scan = std::get_if<core::Scan>(&node.op);
        return scan != nullptr && scan->source == source && std::ranges::any_of(scan->unique_keys, is_read);
    });
}

bool has_newer_unique_index(Oid table, Snapshot snapshot) {
    bool found = false;
    pg::scan_catalog(IndexRelationId, IndexIndrelidIndexId, {{Anum_pg_index_indrelid, table}}, [&](HeapTuple row) {
        const TransactionId writer = HeapTupleHeaderGetXmin(row->t_data);
        found =
            found || (pg::row_of<Form_pg_index>(row)->indisunique &&
                      (TransactionIdIsCurrentTransactionId(writer) || pg::call(XidInMVCCSnapshot, writer, snapshot)));
    });
    return found;
}

bool has_changed_since(const catalog::Definition& rollup, const std::set<int>& sources, Snapshot snapshot) {
    Snapshot latest = pg::call([] { return RegisterSnapshot(GetLatestSnapshot()); });
    const auto refreshed_at = [&](Snapshot under) {
        return catalog::read_control(rollup.table, under).value_or(catalog::Control{}).refreshed_at;
    };
    // A later refresh may have taken the batches.
    bool changed = refreshed_at(latest) != refreshed_at(snapshot);
    const uint64 own = GetTopFullTransactionIdIfAny().value;
    log::read_delta(rollup.delta, log::horizon_of(snapshot), latest, [&](const log::DeltaRow& row) {
        changed = changed || (row.writer != own && sources.contains(row.source));
        return !changed;
    });
    pg::call(UnregisterSnapshot, latest);
    return changed;
}

}  // namespace

bool may_see_key_twice(const catalog::Rollup& rollup, Snapshot snapshot) {
    if (!IsolationUsesXactSnapshot() || !rollup.analysis.plan) return false;
    const auto is_at_risk = [&](Oid table) {
        return pg::holds_lock(table, RowExclusiveLock) || has_newer_unique_index(table, snapshot);
    };
    std::set<int> sources;
    for (int source = 0; source < std::ssize(rollup.sources); source++) {
        if (reads_a_key(*rollup.analysis.plan, source) &&
            std::ranges::any_of(rollup.sources[source].members, is_at_risk))
            sources.insert(source);
    }
    return !sources.empty() && has_changed_since(rollup.definition, sources, snapshot);
}

}  // namespace rollup::engine
