#include "engine/backlog.h"

#include "core/properties.h"
#include "engine/unique_keys.h"
#include "engine/unversioned_ddl.h"
#include "log/delta.h"

namespace rollup::engine {

int64 Backlog::total() const {
    int64 sum = 0;
    for (const int64 count : changes) sum += count;
    return sum;
}

core::Situation Backlog::situation(const catalog::Definition& rollup) const {
    core::Situation now{rollup.options.policy, rollup.options.paused, pending(), moves_alone(rollup)};
    if (!control) return now;
    if (control->refreshed_at) now.last_refresh = catalog::to_time(*control->refreshed_at);
    now.last_duration = control->duration;
    now.errors = control->errors;
    now.last_failure = catalog::to_time(control->failed_at);
    return now;
}

Backlog read_backlog(const catalog::Definition& definition, Snapshot snapshot, int64 most_batches) {
    Backlog backlog;
    backlog.control = catalog::read_control(definition.table, snapshot);
    if (backlog.control && backlog.control->fingerprint) {
        backlog.horizon = backlog.control->horizon;
    } else {
        const bool says_why = backlog.control && !backlog.control->rebuild_reason.empty();
        backlog.rebuild_reason = says_why ? backlog.control->rebuild_reason : "the rollup was restored";
    }
    backlog.changes.resize(definition.captured.size());
    log::read_delta(definition.delta, backlog.horizon, snapshot, [&](const log::DeltaRow& row) {
        backlog.batches++;
        backlog.oldest = std::min(row.at, backlog.oldest.value_or(row.at));
        if (row.source >= 0 && row.source < static_cast<int>(backlog.changes.size()))
            backlog.changes[row.source] += row.changes;
        if (row.marker != 0 && backlog.rebuild_reason.empty()) backlog.rebuild_reason = pg::to_string(row.marker);
        return backlog.batches < most_batches;
    });
    return backlog;
}

Backlog read_backlog(const catalog::Rollup& rollup, Snapshot snapshot, int64 most_batches) {
    Backlog backlog = read_backlog(rollup.definition, snapshot, most_batches);
    if (!backlog.rebuild_reason.empty()) return backlog;
    if (!rollup.defect.empty()) {
        backlog.rebuild_reason = rollup.defect;
    } else if (!rollup.has_fingerprint(backlog.control.value().fingerprint.value())) {
        backlog.rebuild_reason = "a function, view or type that the query uses has changed";
    } else if (rollup.analysis.survey.reads_unlogged && !catalog::is_uncrashed(rollup.definition.table, snapshot)) {
        backlog.rebuild_reason = "a crash may have emptied an unlogged source";
    } else if (IsolationUsesXactSnapshot() && !sees_unversioned_ddl(rollup, snapshot)) {
        backlog.rebuild_reason = "a source was altered after the snapshot";
    } else if (may_see_key_twice(rollup, snapshot)) {
        backlog.rebuild_reason = "the snapshot may show two rows with one key";
    }
    return backlog;
}

int64 collapse_if_overflowing(const catalog::Definition& rollup) {
    if (!pg::call(ConditionalLockRelationOid, rollup.delta, AccessShareLock) || !pg::relation_facts(rollup.delta))
        return 0;
    const Datum size =
        pg::call([&] { return DirectFunctionCall1(pg_total_relation_size, ObjectIdGetDatum(rollup.delta)); });
    if (static_cast<double>(DatumGetInt64(size)) <= log::max_backlog_bytes() || !catalog::try_lock_rollup(rollup.table))
        return 0;
    Backlog backlog;
    pg::with_snapshot(pg::call([] { return GetTransactionSnapshot(); }), [&] {
        backlog = read_backlog(rollup, GetActiveSnapshot());
        int64 bytes = 0;
        log::read_delta(rollup.delta, backlog.horizon, GetActiveSnapshot(), [&](const log::DeltaRow& row) {
            bytes += log::stored_size(row);
            return true;
        });
        if (!backlog.control || static_cast<double>(bytes) <= log::max_backlog_bytes()) {
            backlog.batches = 0;
            return;
        }
        const std::string reason = "the pending changes outgrew rollup.max_backlog";
        log::consume_delta(rollup.delta, backlog.horizon, GetActiveSnapshot());
        // The marker keeps the lag. The control row turns away a refresh whose snapshot still sees the batches.
        const int changes = static_cast<int>(std::min<int64>(backlog.total(), INT_MAX));
        log::append(rollup.delta, {backlog.oldest.value(), 0, changes, 0, pg::to_text(reason)},
                    pg::call(GetCurrentCommandId, true));
        catalog::require_rebuild(rollup.table, reason);
    });
    return backlog.batches;
}

core::Workload workload_of(const catalog::Rollup& rollup, const Backlog& backlog) {
    constexpr size_t many_members = 16;
    const std::set<int> joined = rollup.analysis.plan ? core::joined_sources(*rollup.analysis.plan) : std::set<int>{};
    core::Workload workload;
    for (const catalog::SourceTables& source : rollup.sources) {
        const size_t index = workload.size();
        workload.push_back({0, index < backlog.changes.size() ? static_cast<double>(backlog.changes[index]) : 0,
                            joined.contains(static_cast<int>(index))});
        for (const Oid member : source.members) {
            // Asking each of many partitions for its size would take longer than the refresh.
            const auto facts = pg::relation_facts(member);
            if (!facts) continue;
            if (source.members.size() > many_members && facts->rows >= 0) {
                workload.back().rows += facts->rows;
                continue;
            }
            workload.back().rows += pg::estimated_size(pg::OpenRelation(member, AccessShareLock).get()).rows;
        }
    }
    return workload;
}

}  // namespace rollup::engine
