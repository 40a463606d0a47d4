#include "refresh/refresh.h"

#include "analyze/facts/table_kinds.h"
#include "board/waking.h"
#include "capture/trigger/trigger.h"
#include "capture/wal/decoder.h"
#include "catalog/nodes.h"
#include "catalog/own_tables.h"
#include "catalog/rights.h"
#include "catalog/triggers.h"
#include "engine/advance.h"
#include "engine/unique_keys.h"
#include "engine/unversioned_ddl.h"
#include "lifecycle/lifecycle.h"
#include "log/trim.h"
#include "pg/compat.h"
#include "pg/giving_way.h"
#include "pg/nodes.h"
#include "pg/restore.h"
#include "refresh/bad_rows.h"
#include "refresh/holding_back.h"
#include "refresh/mend_apart.h"
#include "refresh/progress.h"
#include "refresh/rebuild.h"

namespace rollup::refresh {
namespace {

std::vector<Oid>& half_refreshed() {
    static auto& tables = *new std::vector<Oid>;
    return tables;
}

void require_read_committed() {
    if (!IsolationUsesXactSnapshot()) return;
    pg::fail(ERRCODE_INVALID_TRANSACTION_STATE,
             {"a rollup that captures from the WAL can be refreshed only at READ COMMITTED", "",
              "Refresh it in a transaction of its own."});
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

class Refresh {
public:
    Refresh(Oid table, Method method) : method_(method), rollup_(prepare(table, method)) {}

    // Refreshes the shards. Call it before taking the snapshot, which must see the rows that the nodes send.
    void ask_nodes(const catalog::Pipeline& pipeline, bool asked_for) {
        const catalog::Definition& rollup = rollup_->definition;
        catalog::nodes->require_pinned_settings(rollup);
        // The nodes' own workers refresh a sharded rollup, also on the way to any rollup that reads it.
        if (!rollup.has_shards() || (is_sharded() && !asked_for && MyBackendType == B_BG_WORKER)) return;
        catalog::discreetly(rollup, [&] { on_nodes_ = catalog::nodes->refresh(rollup, pipeline, to_string(method_)); });
    }

    // Runs under the active snapshot. A refresh that was not asked for by name writes no history if it has nothing to
    // do.
    catalog::HistoryEntry run(bool asked_for) {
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

    [[nodiscard]] std::vector<int64> streams_to_trim() const {
        return trims_ ? control_.streams : std::vector<int64>{};
    }

private:
    [[nodiscard]] bool is_sharded() const { return rollup_->definition.spread == catalog::Spread::sharded; }

    void add_work_of_nodes() {
        const catalog::HistoryEntry& theirs = on_nodes_.value();
        entry_.changes = theirs.changes;
        if (is_sharded()) entry_.rows_written = theirs.rows_written;
        if (!is_dearer(entry_.method, theirs.method))
            std::tie(entry_.method, entry_.reason) = std::tie(theirs.method, theirs.reason);
    }

    // A change that was committed between the snapshot and the start of capture is neither in the snapshot nor in the
    // log.
    void require_complete_snapshot() const {
        if (!IsolationUsesXactSnapshot() || control_.installed_by != GetTopFullTransactionIdIfAny().value) return;
        pg::fail(ERRCODE_T_R_SERIALIZATION_FAILURE,
                 {fmt::format("rollup \"{}\" cannot be filled under this transaction's snapshot", rollup_->name()),
                  "Its capture began after the snapshot was taken.",
                  "Refresh it in a later transaction, or at READ COMMITTED."});
    }

    void require_unversioned_ddl_seen(Snapshot snapshot) const {
        if (!engine::sees_unversioned_ddl(*rollup_, snapshot)) {
            pg::fail(
                ERRCODE_T_R_SERIALIZATION_FAILURE,
                {fmt::format("a source of rollup \"{}\" was altered after this refresh's snapshot", rollup_->name()),
                 "It was truncated or rewritten, or its partitions changed.", "Try again."});
        }
    }

    void require_unique_keys(Snapshot snapshot) const {
        if (!engine::may_see_key_twice(*rollup_, snapshot)) return;
        pg::fail(ERRCODE_T_R_SERIALIZATION_FAILURE,
                 {fmt::format("rollup \"{}\" cannot be refreshed under this transaction's snapshot", rollup_->name()),
                  "Another transaction has changed a source since, so the snapshot may show two rows with one key.",
                  "Try again, or refresh at READ COMMITTED."});
    }

    [[nodiscard]] std::string reason_for_full() const {
        const analyze::Analysis& analysis = rollup_->analysis;
        if (!backlog_.rebuild_reason.empty()) return backlog_.rebuild_reason;
        if (method_ == Method::full) return "a full refresh was asked for";
        if (!backlog_.pending() && !backlog_.moves_alone(rollup_->definition)) return "";
        if (!analysis.plan) return analysis.why_full;
        if (!control_.stages_valid) return "a stage raised an error for rows that the query does not get to";
        return "";
    }

    void apply_backlog() {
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

    void in_full() {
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

    bool incrementally() {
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
    bool widen_indexes() {
        bool any = false;
        const auto widen = [&](const catalog::StoredTable& table) {
            any = catalog::widen_index(table.relation, table.key) || any;
            for (const catalog::IndexKey& key : table.other_keys)
                any = catalog::widen_index(table.relation, key) || any;
        };
        widen(rollup_->result);
        for (const auto& [stage, table] : rollup_->stages) widen(table);
        reopen();
        return any;
    }

    // After DDL of this refresh's own, which changes no plan.
    void reopen() {
        auto current = catalog::open_rollup(rollup_->definition.table);
        if (current->fingerprint != rollup_->fingerprint) {
            pg::fail(ERRCODE_T_R_SERIALIZATION_FAILURE,
                     {fmt::format("rollup \"{}\" changed during its refresh", rollup_->name())});
        }
        earlier_.push_back(std::exchange(rollup_, std::move(current)));
        pg::see_own_writes();
    }

    Method method_;
    std::shared_ptr<const catalog::Rollup> rollup_;
    // replaced by reopen(), but callers up the stack still refer to them
    std::vector<std::shared_ptr<const catalog::Rollup>> earlier_;
    engine::Backlog backlog_;
    catalog::Control control_;
    catalog::HistoryEntry entry_;
    std::optional<catalog::HistoryEntry> on_nodes_;
    bool trims_ = false;
};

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

bool is_half_refreshed(Oid table) { return core::holds(half_refreshed(), table); }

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
