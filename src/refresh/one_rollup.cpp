#include "refresh/one_rollup.h"

#include "board/waking.h"
#include "capture/trigger/trigger.h"
#include "capture/wal/decoder.h"
#include "catalog/nodes.h"
#include "catalog/rights.h"
#include "catalog/triggers.h"
#include "engine/advance.h"
#include "engine/unique_keys.h"
#include "engine/unversioned_ddl.h"
#include "lifecycle/lifecycle.h"
#include "log/trim.h"
#include "pg/giving_way.h"
#include "pg/nodes.h"
#include "pg/restore.h"
#include "refresh/bad_rows.h"
#include "refresh/holding_back.h"
#include "refresh/progress.h"
#include "refresh/rebuild.h"

namespace rollup::refresh {
namespace {

std::vector<Oid>& half_refreshed() {
    static auto& tables = *new std::vector<Oid>;
    return tables;
}

// The tables that the rollup captures from the WAL. That includes sources that it is about to stop reading, since the
// decoder still appends their changes for it.
std::vector<Oid> decoded_tables(const catalog::Rollup& rollup) {
    std::vector<Oid> tables = rollup.decoded;
    if (rollup.defect.empty()) return tables;
    for (int source = 0; source < std::ssize(rollup.definition.captured); source++) {
        if (catalog::is_decoded(rollup.definition, source))
            std::ranges::copy(rollup.definition.captured[source].source.tables(), std::back_inserter(tables));
    }
    return tables;
}

std::shared_ptr<const catalog::Rollup> prepare(Oid table, Method method) {
    auto rollup = catalog::open_rollup(table);
    const analyze::Analysis& analysis = rollup->analysis;
    if (method == Method::incremental && !analysis.plan && rollup->definition.spread != catalog::Spread::sharded) {
        pg::fail(ERRCODE_FEATURE_NOT_SUPPORTED,
                 {fmt::format("rollup \"{}\" cannot be refreshed incrementally", rollup->name()),
                  fmt::format("Every refresh is full: {}.", analysis.why_full), "Use the method 'auto' or 'full'."});
    }
    catalog::require_read_rights(analysis.survey, rollup->definition.owner);
    require_captured(rollup->members, "refresh");
    if (capture::has_written(decoded_tables(*rollup))) {
        pg::fail(
            ERRCODE_INVALID_TRANSACTION_STATE,
            {fmt::format("cannot refresh rollup \"{}\" in a transaction that has written its sources", rollup->name()),
             "It captures from the WAL, which shows a change only after its commit.", "Commit first."});
    }
    catalog::require_current_control(table);
    if (!rollup->defect.empty()) {
        pg::giving_way([&] { lifecycle::mend(*rollup); });
        rollup = catalog::open_rollup(table);
    }
    // TRUNCATE ignores snapshots, so it is locked out before the snapshot is taken.
    for (const Oid member : rollup->members) pg::call(LockRelationOid, member, AccessShareLock);
    pg::call(LockRelationOid, table, RowExclusiveLock);
    return catalog::open_rollup(table);
}

// A trigger on an upstream rollup may have written a source that is captured from the WAL. The refresh would see those
// rows now, and count them again once they are decoded.
void require_no_write_by_trigger(const catalog::Rollup& rollup) {
    if (!capture::has_written(rollup.decoded)) return;
    pg::fail(ERRCODE_INVALID_TRANSACTION_STATE,
             {fmt::format("cannot refresh rollup \"{}\" along with one whose trigger has written its sources",
                          rollup.name()),
              "It captures from the WAL, which shows a change only after its commit.",
              "Use rollup.alter(name, capture => 'trigger')."});
}

}  // namespace

Refresh::Refresh(Oid table, Method method) : method_(method), rollup_(prepare(table, method)) {}

void Refresh::ask_nodes(const catalog::Pipeline& pipeline, bool asked_for) {
    const catalog::Definition& rollup = rollup_->definition;
    catalog::nodes->require_pinned_settings(rollup);
    // The nodes' own workers refresh a sharded rollup, also on the way to any rollup that reads it.
    if (!rollup.has_shards() || (is_sharded() && !asked_for && MyBackendType == B_BG_WORKER)) return;
    catalog::discreetly(rollup, [&] { on_nodes_ = catalog::nodes->refresh(rollup, pipeline, to_string(method_)); });
}

catalog::HistoryEntry Refresh::run(bool asked_for) {
    if (is_sharded() && !on_nodes_) return entry_;
    require_no_write_by_trigger(*rollup_);
    entry_.started_at = on_nodes_ ? on_nodes_->started_at : GetCurrentTimestamp();
    asked_for = asked_for || (on_nodes_ && on_nodes_->method != "none");
    const Progress progress(rollup_->definition.table, entry_.started_at);
    Progress::enter(Phase::reading_changes);
    pg::see_own_writes();
    Snapshot snapshot = pg::call([] { return RegisterSnapshot(GetActiveSnapshot()); });
    backlog_ = engine::read_backlog(*rollup_, snapshot);
    control_ = backlog_.control.value_or(catalog::Control{});
    require_complete_snapshot();
    if (IsolationUsesXactSnapshot()) require_unversioned_ddl_seen(snapshot);
    require_unique_keys(snapshot);
    entry_.changes = backlog_.total();
    if (!asked_for && !backlog_.pending() && !backlog_.moves_alone(rollup_->definition) && control_.errors == 0) {
        trims_ = is_worth_passing(backlog_);
        if (trims_) pass_over(rollup_->definition, backlog_);
        pg::call(UnregisterSnapshot, snapshot);
        return entry_;
    }

    const pg::Restore leave(half_refreshed(), half_refreshed());
    half_refreshed().push_back(rollup_->definition.table);
    pg::with_snapshot(snapshot, [&] {
        pg::see_own_writes();
        catalog::discreetly(rollup_->definition, [&] {
            catalog::as_owner(rollup_->definition,
                              [&] { naming_culprits(rollup_->definition, [&] { apply_backlog(); }); });
        });
    });
    if (on_nodes_) add_work_of_nodes();
    require_unversioned_ddl_seen(snapshot);
    control_.cursor = log::cursor_of(snapshot, backlog_.stretch.own_number);
    control_.streams = log::streams_of(rollup_->definition);
    pg::call(UnregisterSnapshot, snapshot);
    // Rollups that read this one have captured what was written.
    capture::flush();

    control_.fingerprint = rollup_->fingerprint;
    control_.clock = GetCurrentTransactionStartTimestamp();
    entry_.duration = core::Duration(GetCurrentTimestamp() - entry_.started_at);
    control_.untrimmed += backlog_.bytes;
    trims_ = log::is_worth_trimming(control_.untrimmed);
    if (trims_) control_.untrimmed = 0;
    catalog::record_refresh(rollup_->definition.table, control_, entry_);
    board::wake_at_commit();
    return entry_;
}

std::vector<int64> Refresh::streams_to_trim() const { return trims_ ? control_.streams : std::vector<int64>{}; }

bool Refresh::is_sharded() const { return rollup_->definition.spread == catalog::Spread::sharded; }

void Refresh::add_work_of_nodes() {
    const catalog::HistoryEntry& theirs = on_nodes_.value();
    entry_.changes = theirs.changes;
    if (is_sharded()) entry_.rows_written = theirs.rows_written;
    if (!is_dearer(entry_.method, theirs.method))
        std::tie(entry_.method, entry_.reason) = std::tie(theirs.method, theirs.reason);
}

// A change that was committed between the snapshot and the start of capture is neither in the snapshot nor in the
// log.
void Refresh::require_complete_snapshot() const {
    if (!IsolationUsesXactSnapshot() || control_.installed_by != GetTopFullTransactionIdIfAny().value) return;
    pg::fail(ERRCODE_T_R_SERIALIZATION_FAILURE,
             {fmt::format("rollup \"{}\" cannot be filled under this transaction's snapshot", rollup_->name()),
              "Its capture began after the snapshot was taken.",
              "Refresh it in a later transaction, or at READ COMMITTED."});
}

void Refresh::require_unversioned_ddl_seen(Snapshot snapshot) const {
    if (!engine::sees_unversioned_ddl(*rollup_, snapshot)) {
        pg::fail(ERRCODE_T_R_SERIALIZATION_FAILURE,
                 {fmt::format("a source of rollup \"{}\" was altered after this refresh's snapshot", rollup_->name()),
                  "It was truncated or rewritten, or its partitions changed.", "Try again."});
    }
}

void Refresh::require_unique_keys(Snapshot snapshot) const {
    if (!engine::may_see_key_twice(*rollup_, snapshot)) return;
    pg::fail(ERRCODE_T_R_SERIALIZATION_FAILURE,
             {fmt::format("rollup \"{}\" cannot be refreshed under this transaction's snapshot", rollup_->name()),
              "Another transaction has changed a source since, so the snapshot may show two rows with one key.",
              "Try again, or refresh at READ COMMITTED."});
}

std::string Refresh::reason_for_full() const {
    const analyze::Analysis& analysis = rollup_->analysis;
    if (!backlog_.rebuild_reason.empty()) return backlog_.rebuild_reason;
    if (method_ == Method::full) return "a full refresh was asked for";
    if (!backlog_.pending() && !backlog_.moves_alone(rollup_->definition)) return "";
    if (!analysis.plan) return analysis.why_full;
    if (!control_.stages_valid) return "a stage raised an error for rows that the query does not get to";
    return "";
}

void Refresh::apply_backlog() {
    if (is_sharded()) return;
    entry_.reason = reason_for_full();
    if (entry_.reason.empty() && !backlog_.pending() && !rollup_->analysis.survey.moves_alone()) {
        entry_.reason = "nothing has changed";
        return;
    }
    const core::Workload workload = engine::workload_of(*rollup_, backlog_);
    core::Timings timings = core::Timings::decode(control_.timings);
    core::Choice choice{!entry_.reason.empty(), entry_.reason};
    if (!choice.full && method_ == Method::automatic && !rollup_->analysis.remembers())
        choice = core::choose_method(workload, timings);
    entry_.reason = choice.reason.empty() ? "an incremental refresh was called for" : choice.reason;

    TimestampTz start = GetCurrentTimestamp();
    const auto seconds = [&] {
        return static_cast<double>(std::max<int64>(GetCurrentTimestamp() - start, 1)) / USECS_PER_SEC;
    };
    if (!choice.full && incrementally()) {
        timings.learn_incremental(workload, seconds());
    } else {
        start = GetCurrentTimestamp();
        in_full();
        timings.learn_full(workload, seconds());
    }
    control_.timings = timings.encode();
}

void Refresh::in_full() {
    const bool may_repeat_keys = !backlog_.rebuild_reason.empty();
    Rebuilt rebuilt;
    try {
        pg::subtransaction([&] { rebuilt = rebuild(*rollup_, may_repeat_keys); });
    } catch (const pg::Error& error) {
        if (error.sqlstate() != ERRCODE_PROGRAM_LIMIT_EXCEEDED || !widen_indexes()) throw;
        rebuilt = rebuild(*rollup_, may_repeat_keys);
    }
    if (control_.fingerprint != rollup_->fingerprint) lifecycle::drop_unused_stages(*rollup_);
    if (rollup_->analysis.survey.reads_unlogged) catalog::mark_uncrashed(rollup_->definition.table);
    entry_.method = "full";
    entry_.rows_written = rebuilt.rows_written;
    control_.stages_valid = rebuilt.stages_valid;
}

bool Refresh::incrementally() {
    Progress::enter(Phase::applying_changes);
    if (!rollup_->indexed) {
        lifecycle::ensure_indexes(*rollup_);
        reopen();
    }
    pg::Workspace workspace;
    const auto attempt = [&] {
        return engine::advance(
            {*rollup_, backlog_, workspace, engine::Effect::write, engine::clock_parameters(control_.clock)});
    };
    engine::Advanced result = attempt();
    if (result.sqlstate == ERRCODE_PROGRAM_LIMIT_EXCEEDED && widen_indexes()) result = attempt();
    entry_.rows_written = result.rows_written;
    workspace.close();
    entry_.method = result.recomputed ? "recompute" : "delta";
    if (!result.failure.empty()) entry_.reason = result.failure;
    return result.failure.empty();
}

// A key may be too long for a B-tree.
bool Refresh::widen_indexes() {
    bool any = false;
    const auto widen = [&](const catalog::StoredTable& table) {
        any = catalog::widen_index(table.relation, table.key) || any;
        for (const catalog::IndexKey& key : table.other_keys) any = catalog::widen_index(table.relation, key) || any;
    };
    widen(rollup_->result);
    for (const auto& [stage, table] : rollup_->stages) widen(table);
    reopen();
    return any;
}

// After DDL of this refresh's own, which changes no plan.
void Refresh::reopen() {
    auto current = catalog::open_rollup(rollup_->definition.table);
    if (current->fingerprint != rollup_->fingerprint) {
        pg::fail(ERRCODE_T_R_SERIALIZATION_FAILURE,
                 {fmt::format("rollup \"{}\" changed during its refresh", rollup_->name())});
    }
    earlier_.push_back(std::exchange(rollup_, std::move(current)));
    pg::see_own_writes();
}

bool is_half_refreshed(Oid table) { return core::holds(half_refreshed(), table); }

}  // namespace rollup::refresh
