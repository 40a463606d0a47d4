#include "engine/unique_keys.h"

#include "log/pending.h"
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
    if (IsInParallelMode()) return true;
    bool changed = true;
    pg::with_latest([&](Snapshot latest) {
        const auto then = catalog::read_control(rollup.table, snapshot);
        const auto now = catalog::read_control(rollup.table, latest);
        // What a later cursor covers may have been trimmed.
        if (then.value_or(catalog::Control{}).cursor != now.value_or(catalog::Control{}).cursor) return;
        changed = false;
        log::Narrower narrowed(rollup);
        const log::Stretch since{log::cursor_of(snapshot), log::streams_of(rollup), latest};
        const uint64 own = GetTopFullTransactionIdIfAny().value;
        log::read_pending(rollup.table, since, [&](const log::Entry& entry) {
            changed = entry.writer != own &&
                      (entry.marker != 0 || (sources.contains(entry.source) && narrowed(entry).changes > 0));
            return !changed;
        });
    });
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
    // The decoder may not have got to the change.
    return !sources.empty() && (!rollup.decoded.empty() || has_changed_since(rollup.definition, sources, snapshot));
}

}  // namespace rollup::engine
