#include "worker/visit.h"

#include "board/announce.h"
#include "board/board.h"
#include "capture/wal/decoder.h"
#include "catalog/own_tables.h"
#include "engine/backlog.h"
#include "lifecycle/lifecycle.h"
#include "lifecycle/restore.h"
#include "pg/giving_way.h"
#include "pg/nodes.h"
#include "pg/restore.h"
#include "refresh/holding_back.h"
#include "refresh/refresh.h"
#include "worker/process.h"
#include "worker/vacuum.h"

namespace rollup::worker {
namespace {

using namespace std::chrono_literals;

constexpr auto short_refresh = 100ms;
constexpr auto while_locked = 250ms;
constexpr auto while_locked_and_awaited = 2ms;
constexpr auto while_restoring = 1s;
constexpr auto while_incomplete = 5s;
constexpr auto while_not_scheduled = 60s;

bool can_decode() {
    if (catalog::is_locked_by_another(InvalidOid)) return false;
    if (capture::has_usable_slot()) return true;
    board::post(MyDatabaseId, board::decoder_job, false);
    return false;
}

class Visit {
public:
    explicit Visit(const board::Job& job)
        : table_(job.table), was_read_(job.was_read), awaited_since_(job.awaited_since) {}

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
        // A standby knows that this transaction changed no source only once the decoder has passed it.
        if (has_decoded_) board::post_if_known(board::decoder_job);
        vacuum_after(trimmed_);
        outcome_.work = polls_ ? std::max<core::Duration>(spent, 1s) : spent;
        return outcome_;
    }

private:
    void wait(std::chrono::microseconds delay, bool again) { outcome_ = {after(started_, delay), again}; }

    // Most locks are those of another short refresh. The longer a session has waited, the less likely that is.
    void wait_for_lock() {
        const core::Duration waited = awaited_since_ != 0 ? core::Duration(started_ - awaited_since_) : while_locked;
        wait(std::clamp<core::Duration>(waited, while_locked_and_awaited, while_locked), true);
    }

    [[nodiscard]] std::optional<TimestampTz> due(core::Situation situation) const {
        situation.was_read = was_read_;
        situation.is_awaited = awaited_since_ != 0;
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
        const auto definition = catalog::recall_definition(table_);
        if (!definition || !catalog::is_updated() || is_too_early(*definition)) return;
        name_ = pg::relation_sql(table_);
        const catalog::Pipeline pipeline = catalog::pipeline_of(*definition, catalog::follows_along);
        core::Situation situation;
        bool pending = false;
        bool moves_alone = false;
        bool can_pass = false;
        bool is_short = true;
        for (const auto& [table, member] : pipeline.rollups) {
            if (!catalog::try_lock_rollup(table) || !pg::relation_facts(table)) return wait_for_lock();
            if (member.options.from_wal() && !can_decode()) return wait_for_lock();
            has_decoded_ = has_decoded_ || member.options.from_wal();
            if (!lifecycle::try_lock_out_restores(table)) return wait(while_restoring, true);
            const auto rollup = catalog::open_rollup(table);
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
            polls_ = polls_ || member.spread == catalog::Spread::merged;
            can_pass = can_pass || refresh::is_worth_passing(backlog);
            is_short = is_short && backlog.rebuild_reason.empty() && backlog.control->duration < short_refresh;
        }
        situation.pending = pending || can_pass || polls_;
        situation.moves_alone = moves_alone;
        const auto time = due(situation);
        if (!time || *time > GetCurrentTimestamp()) {
            outcome_.alarm = time.value_or(0);
            return;
        }
        pg::call(pgstat_report_activity, STATE_RUNNING, ("refresh of rollup " + name_).c_str());
        // Decoding here keeps the decoder from everyone else until the commit.
        const pg::Restore leave(capture::may_use_slot_here, is_short);
        const Oid asked_for = pending || moves_alone || !(can_pass || polls_) ? table_ : InvalidOid;
        try {
            trimmed_ = refresh::refresh(pipeline, asked_for, refresh::Method::automatic).trimmed;
        } catch (const pg::Error& error) {
            if (error.data()->hint != nullptr) hint_ = error.data()->hint;
            throw;
        }
        outcome_ = {.again = (moves_alone || polls_) && situation.policy.kind != core::Policy::lazy, .refreshed = true};
    }

    [[nodiscard]] bool record(const std::string& failure, core::Duration spent) const {
        pg::report(LOG, {fmt::format("refresh of rollup {} failed: {}", name_, failure), "", hint_});
        return !in_transaction([&] {
            if (catalog::try_lock_rollup(table_) && catalog::find_definition(table_)) {
                catalog::record_failure(table_, {started_, spent, "none", "the refresh failed"}, failure);
            }
        });
    }

    Oid table_;
    bool was_read_;
    TimestampTz awaited_since_;
    bool has_decoded_ = false;
    bool polls_ = false;  // only the nodes know whether a merged rollup has changes, and they tell nobody
    Oid to_mend_ = InvalidOid;
    TimestampTz started_ = GetCurrentTimestamp();
    std::string name_;
    std::string hint_;  // of the refresh's error
    Outcome outcome_;
    int64 trimmed_ = 0;
};

}  // namespace

Outcome visit(const board::Job& job) { return Visit(job).run(); }

}  // namespace rollup::worker
