#include "engine/backlog.h"

#include "catalog/own_tables.h"
#include "core/properties.h"
#include "engine/unique_keys.h"
#include "engine/unversioned_ddl.h"
#include "log/entry.h"

namespace rollup::engine {
namespace {

constexpr int64 most_held_bytes = int64{128} * 1024;

void count(Backlog& backlog, const log::Entry& entry) {
    if (entry.changes == 0 && entry.marker == 0) {
        backlog.passed++;
        return;
    }
    backlog.batches++;
    backlog.oldest = std::min(entry.at, backlog.oldest.value_or(entry.at));
    if (entry.source < std::ssize(backlog.changes)) backlog.changes[entry.source] += entry.changes;
    if (entry.marker != 0 && backlog.rebuild_reason.empty()) backlog.rebuild_reason = pg::to_string(entry.marker);
    if (entry.batch == 0) backlog.held.reset();
    if (!backlog.held) return;
    const char* bytes = DatumGetPointer(entry.batch);
    backlog.held->emplace_back(entry.source, std::vector(bytes, bytes + VARSIZE(bytes)));
}

Backlog read(const catalog::Definition& rollup, Snapshot snapshot, int64 most_batches, bool holds) {
    Backlog backlog;
    backlog.control = catalog::read_control(rollup.table, snapshot);
    backlog.changes.resize(rollup.captured.size());
    // Only a control row of version 0.1 has a fingerprint and no streams.
    if (!backlog.control || !backlog.control->fingerprint || backlog.control->streams.empty()) {
        const bool says_why = backlog.control && !backlog.control->rebuild_reason.empty();
        backlog.rebuild_reason = says_why ? backlog.control->rebuild_reason : "the rollup was restored";
        if (!catalog::is_updated()) {
            backlog.rebuild_reason = catalog::not_updated;
            return backlog;
        }
    }
    backlog.stretch = log::stretch_for(rollup, backlog.control, snapshot);
    if (holds) backlog.held.emplace();
    log::Narrower narrowed(rollup);
    const bool is_whole = log::read_pending(rollup.table, backlog.stretch, [&](const log::Entry& entry) {
        backlog.bytes += log::stored_size(entry);
        if (backlog.bytes > most_held_bytes) backlog.held.reset();
        count(backlog, backlog.held || entry.has_updates ? narrowed(entry) : entry);
        return backlog.batches < most_batches;
    });
    if (!is_whole && backlog.rebuild_reason.empty()) backlog.rebuild_reason = log::trimmed_since;
    return backlog;
}

}  // namespace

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
    return read(definition, snapshot, most_batches, false);
}

Backlog read_backlog(const catalog::Rollup& rollup, Snapshot snapshot, int64 most_batches) {
    Backlog backlog = read(rollup.definition, snapshot, most_batches, rollup.analysis.plan && most_batches > 1);
    if (backlog.batches == most_batches) backlog.held.reset();
    if (backlog.rebuild_reason.empty())
        backlog.rebuild_reason = why_outdated(rollup, backlog.control.value(), snapshot);
    return backlog;
}

std::string why_outdated(const catalog::Rollup& rollup, const catalog::Control& control, Snapshot snapshot) {
    if (!rollup.defect.empty()) return rollup.defect;
    if (control.fingerprint != rollup.fingerprint) return "a function, view or type that the query uses has changed";
    if (control.streams != log::streams_of(rollup.definition)) return "its capture was changed";
    if (rollup.analysis.survey.reads_unlogged && !catalog::is_uncrashed(rollup.definition.table, snapshot))
        return "a crash may have emptied an unlogged source";
    if (IsolationUsesXactSnapshot() && !sees_unversioned_ddl(rollup, snapshot))
        return "a source was altered after the snapshot";
    return may_see_key_twice(rollup, snapshot) ? "the snapshot may show two rows with one key" : "";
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
