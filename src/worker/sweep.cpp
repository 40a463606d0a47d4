#include "board/announce.h"
#include "board/board.h"
#include "capture/wal/slot.h"
#include "catalog/nodes.h"
#include "catalog/own_tables.h"
#include "catalog/pipeline.h"
#include "engine/backlog.h"
#include "lifecycle/cron.h"
#include "lifecycle/restore.h"
#include "log/trim.h"
#include "refresh/holding_back.h"
#include "worker/process.h"
#include "worker/retain.h"
#include "worker/vacuum.h"
#include "worker/visit.h"

namespace rollup::worker {
namespace {

// Schedules the cron job of a restored rollup. The job is a row in pg_cron's table: a schema-only dump lacks it, and
// after a restore under another name it is for the wrong database.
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

void release_log(const catalog::Definition& rollup) {
    if (const auto failure = in_transaction([&] { refresh::release_log(rollup); }))
        pg::report(LOG, {"bounding the backlog of a rollup failed: " + *failure});
}

void trim_log() {
    int64 trimmed = 0;
    const auto failure = in_transaction([&] {
        if (!catalog::is_updated()) return;
        refresh::release_log_of_broken_rollups();
        trimmed = log::trim_all();
    });
    if (failure) return pg::report(LOG, {"trimming the log of the rollups failed: " + *failure});
    vacuum_after(trimmed);
}

}  // namespace

Outcome sweep(bool thorough) {
    const TimestampTz start = GetCurrentTimestamp();
    bool is_done = catalog::nodes->sweep();
    std::vector<catalog::Definition> rollups;
    in_transaction([&] {
        if (catalog::is_updated()) rollups = catalog::all_definitions();
        if (capture::slot_state() ||
            std::ranges::any_of(rollups, [](const auto& rollup) { return rollup.options.from_wal(); })) {
            board::post(MyDatabaseId, board::decoder_job, false);
        }
    });
    if (const auto failure = in_transaction(lifecycle::follow_job_owners))
        pg::report(LOG, {"giving pg_cron jobs to the owners of their rollups failed: " + *failure});
    for (const catalog::Definition& rollup : rollups) {
        if (lifecycle::needs_cron_job(rollup)) restore_cron_job(rollup);
        release_log(rollup);
        if (rollup.options.paused || !rollup.options.policy.uses_worker()) continue;
        bool wanted = true;
        if (!thorough) {
            in_transaction([&] {
                wanted = std::ranges::any_of(
                    catalog::pipeline_of(rollup, catalog::follows_along).rollups, [](const auto& member) {
                        const core::Situation situation =
                            engine::read_backlog(member.second, GetActiveSnapshot(), 1).situation(member.second);
                        return situation.pending || situation.moves_alone || situation.errors > 0 ||
                               member.second.spread == catalog::Spread::merged;
                    });
            });
        }
        if (wanted) board::post(MyDatabaseId, rollup.table, thorough);
    }
    for (const catalog::Definition& rollup : rollups) {
        if (!rollup.retention.key.empty()) is_done = retain(rollup) && is_done;
    }
    trim_log();
    if (!is_done) return {after(GetCurrentTimestamp(), std::chrono::seconds(2)), true};
    // The sweep rests in proportion to its work, since every two-phase commit asks for one.
    return {.work = core::Duration(GetCurrentTimestamp() - start)};
}

}  // namespace rollup::worker
