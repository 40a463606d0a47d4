#include "worker/visit.h"

#include "board/announce.h"
#include "board/board.h"
#include "capture/wal/decoder.h"
#include "engine/backlog.h"
#include "lifecycle/cron.h"
#include "lifecycle/lifecycle.h"
#include "lifecycle/restore.h"
#include "log/delta.h"
#include "pg/giving_way.h"
#include "pg/nodes.h"
#include "refresh/refresh.h"
#include "worker/process.h"

namespace rollup::worker {
namespace {

using namespace std::chrono_literals;

constexpr auto while_locked = 250ms;
constexpr auto while_restoring = 1s;
constexpr auto while_incomplete = 5s;
constexpr auto while_not_scheduled = 60s;

void vacuum(Oid delta) {
    // VACUUM commits, so its memory must outlive a transaction.
    PortalContext =
        pg::call([] { return AllocSetContextCreate(TopMemoryContext, "rollup vacuum", ALLOCSET_DEFAULT_SIZES); });
    in_transaction([&] {
        pg::call([&] {
            MemoryContextSwitchTo(PortalContext);
            VacuumStmt* statement = makeNode(VacuumStmt);
            statement->is_vacuumcmd = true;
            statement->options = list_make1(makeDefElem(pstrdup("skip_locked"), nullptr, -1));
            statement->rels = list_make1(makeVacuumRelation(nullptr, delta, NIL));
            ExecVacuum(make_parsestate(nullptr), statement, true);
        });
    });
    MemoryContextDelete(std::exchange(PortalContext, nullptr));
}

// A busy queue needs vacuum far more often than autovacuum comes by.
void vacuum_if_due(Oid delta) {
    constexpr int64 dead_batches = 2000;
    static auto& vacuumed = *new std::map<Oid, TimestampTz>;
    if (log::consumed_rows()[delta] < dead_batches || GetCurrentTimestamp() < after(vacuumed[delta], 1s)) return;
    vacuum(delta);
    log::consumed_rows().erase(delta);
    vacuumed[delta] = GetCurrentTimestamp();
}

bool can_decode() {
    if (!capture::try_lock_decoder()) return false;
    if (capture::has_usable_slot()) return true;
    board::post(MyDatabaseId, board::decoder_job, false);
    return false;
}

class Visit {
public:
    Visit(Oid table, bool was_read) : table_(table), was_read_(was_read) {}

    Outcome run() {
        auto failure = in_transaction([&] { refresh_if_due(); });
        if (!failure && to_mend_ != InvalidOid) failure = in_transaction([&] { mend(); });
        const core::Duration spent(GetCurrentTimestamp() - started_);
        if (failure) {
            if (record(*failure, spent)) return {after(GetCurrentTimestamp(), while_locked), true, true};
            // No control row counts this failure, so there is nothing to back off by.
            return {.not_before = after(GetCurrentTimestamp(), std::max<core::Duration>(1s, spent)),
                    .again = true,
                    .failure = *failure};
        }
        if (!outcome_.refreshed) return outcome_;
        std::ranges::for_each(deltas_, vacuum_if_due);
        outcome_.work = spent;
        return outcome_;
    }

private:
    void wait(std::chrono::microseconds delay, bool again) { outcome_ = {after(started_, delay), again}; }

    [[nodiscard]] std::optional<TimestampTz> due(core::Situation situation) const {
        situation.was_read = was_read_;
        const auto time = core::next_refresh(situation);
        return time ? std::optional(catalog::to_timestamp(*time)) : std::nullopt;
    }

    // Looks at the control row alone, so that a rollup that cannot even be planned backs off too.
    bool is_too_early(const catalog::Definition& definition) {
        engine::Backlog assumed;
        assumed.control = catalog::read_control(table_, GetActiveSnapshot());
        assumed.batches = 1;
        const auto time = due(assumed.situation(definition));
        if (!time) outcome_ = {.not_before = after(started_, while_not_scheduled), .parked = true};
        if (time && *time > started_) outcome_ = {*time, true};
        return outcome_.not_before != 0;
    }

    // In a transaction of its own, so that writers do not wait for the rebuild, and no lock is held from before.
    void mend() const {
        if (catalog::try_lock_rollup(to_mend_) && pg::relation_facts(to_mend_))
            pg::giving_way([&] { lifecycle::mend(*catalog::open_rollup(to_mend_)); });
    }

    void refresh_if_due() {
        const auto definition = catalog::find_definition(table_);
        if (!definition || is_too_early(*definition)) return;
        name_ = pg::relation_sql(table_);
        const catalog::Pipeline pipeline = catalog::pipeline_of(*definition, catalog::follows_along);
        core::Situation situation;
        bool pending = false;
        bool moves_alone = false;
        for (const auto& [table, member] : pipeline.rollups) {
            if (!catalog::try_lock_rollup(table) || !pg::relation_facts(table)) return wait(while_locked, true);
            if (member.options.from_wal() && !can_decode()) return wait(while_locked, true);
            if (!lifecycle::try_lock_out_restores(table)) return wait(while_restoring, true);
            const auto rollup = catalog::open_rollup(table);
            // Before the backlog is read, which takes the delta table's index.
            if (rollup->guard_disabled ||
                (!catalog::read_control(table, GetActiveSnapshot()) && !lifecycle::is_complete(*rollup))) {
                return wait(while_incomplete, true);
            }
            if (lifecycle::mending_stops_writers(*rollup)) {
                to_mend_ = table;
                return wait(0s, true);
            }
            const engine::Backlog backlog = engine::read_backlog(*rollup, GetActiveSnapshot(), 1);
            if (table == table_) situation = backlog.situation(rollup->definition);
            pending = pending || backlog.pending();
            moves_alone = moves_alone || backlog.moves_alone(rollup->definition);
            deltas_.push_back(member.delta);
        }
        situation.pending = pending;
        situation.moves_alone = moves_alone;
        const auto time = due(situation);
        if (!time || *time > GetCurrentTimestamp()) {
            outcome_.alarm = time.value_or(0);
            return;
        }
        pg::call(pgstat_report_activity, STATE_RUNNING, ("refresh of rollup " + name_).c_str());
        refresh::refresh(pipeline, table_, refresh::Method::automatic);
        outcome_ = {.again = moves_alone && situation.policy.kind != core::Policy::lazy, .refreshed = true};
    }

    [[nodiscard]] bool record(const std::string& failure, core::Duration spent) const {
        pg::report(LOG, {fmt::format("refresh of rollup {} failed: {}", name_, failure)});
        return !in_transaction([&] {
            if (catalog::try_lock_rollup(table_) && catalog::find_definition(table_)) {
                catalog::record_failure(table_, {started_, spent, "none", "the refresh failed"}, failure);
            }
        });
    }

    Oid table_;
    bool was_read_;
    Oid to_mend_ = InvalidOid;
    TimestampTz started_ = GetCurrentTimestamp();
    std::string name_;
    Outcome outcome_;
    std::vector<Oid> deltas_;
};

// The job is a row of pg_cron's, which a schema-only dump lacks and a restore under another name has for the wrong
// database.
void restore_cron_job(const catalog::Definition& rollup) {
    const auto failure = in_transaction([&] {
        if (catalog::read_control(rollup.table, GetActiveSnapshot()) || !lifecycle::has_cron() ||
            lifecycle::has_cron_job(rollup) || !catalog::try_lock_rollup(rollup.table)) {
            return;
        }
        const auto planned = catalog::open_rollup(rollup.table);
        if (lifecycle::is_complete(*planned)) lifecycle::sync_cron_job(planned->definition);
    });
    if (failure) pg::report(LOG, {"scheduling a restored rollup failed: " + *failure});
}

void bound_backlog(const catalog::Definition& rollup) {
    int64 batches = 0;
    const auto failure = in_transaction([&] { batches = engine::collapse_if_overflowing(rollup); });
    if (failure) pg::report(LOG, {"bounding the backlog of a rollup failed: " + *failure});
    if (!failure && batches > 0) vacuum(rollup.delta);
}

}  // namespace

Outcome visit(Oid table, bool was_read) { return Visit(table, was_read).run(); }

Outcome sweep(bool thorough) {
    std::vector<catalog::Definition> rollups;
    in_transaction([&] {
        if (pg::find_schema(catalog::data_schema) != InvalidOid) rollups = catalog::all_definitions();
        if (capture::slot_state() ||
            std::ranges::any_of(rollups, [](const auto& rollup) { return rollup.options.from_wal(); })) {
            board::post(MyDatabaseId, board::decoder_job, false);
        }
    });
    if (const auto failure = in_transaction(lifecycle::follow_job_owners))
        pg::report(LOG, {"giving pg_cron jobs to the owners of their rollups failed: " + *failure});
    for (const catalog::Definition& rollup : rollups) {
        bound_backlog(rollup);
        if (rollup.options.policy.kind == core::Policy::cron) restore_cron_job(rollup);
        if (rollup.options.paused || !rollup.options.policy.uses_worker()) continue;
        bool wanted = true;
        if (!thorough) {
            in_transaction([&] {
                wanted = std::ranges::any_of(
                    catalog::pipeline_of(rollup, catalog::follows_along).rollups, [](const auto& member) {
                        const core::Situation situation =
                            engine::read_backlog(member.second, GetActiveSnapshot(), 1).situation(member.second);
                        return situation.pending || situation.moves_alone || situation.errors > 0;
                    });
            });
        }
        if (wanted) board::post(MyDatabaseId, rollup.table, thorough);
    }
    return {};
}

}  // namespace rollup::worker
