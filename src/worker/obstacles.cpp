#include "worker/obstacles.h"

#include "board/board.h"
#include "catalog/pipeline.h"
#include "lifecycle/cron.h"
#include "lifecycle/restore.h"
#include "pg/spi.h"
#include "worker/process.h"

namespace rollup::worker {
namespace {

std::string lack_of_workers(Oid table) {
    if (!board::has_board()) return "no worker runs: add rollup to shared_preload_libraries";
    const board::BoardAccess board(LW_SHARED);
    const board::Job* job = board::BoardAccess::find(MyDatabaseId, table);
    if (job != nullptr && job->worker >= 0) return "";
    if (board->launcher == nullptr) return "the launcher of the workers does not run: raise max_worker_processes";
    if (board->out_of_processes) return "no worker process is free: raise max_worker_processes";
    if (job != nullptr && job->waits() && job->due() <= GetCurrentTimestamp() &&
        std::ranges::count(board->slots, board::Slot::busy, &board::Slot::state) >= max_workers) {
        return "all workers are busy with other rollups: raise rollup.max_workers";
    }
    return "";
}

// The locks are those of catalog::lock_rollup(), in which InvalidOid stands for the decoder.
std::string lock_holder(const catalog::Definition& rollup) {
    std::vector<Oid> locked;
    for (const auto& [table, member] : catalog::pipeline_of(rollup, catalog::follows_along).rollups) {
        locked.push_back(table);
        if (member.options.from_wal()) locked.push_back(InvalidOid);
    }
    if (std::ranges::none_of(locked, catalog::is_locked_by_another)) return "";
    pg::TextRows holders;
    pg::as_superuser([&] {
        holders = pg::execute_prepared(
            "SELECT coalesce('process ' || pid, 'a prepared transaction') FROM pg_locks k"
            " WHERE (database, classid, objsubid) = ($1::oid, 'pg_extension'::regclass, 1) AND objid = ANY ($2::oid[])"
            " AND granted AND (pid IS NULL OR (SELECT state FROM pg_stat_get_activity(pid)) LIKE 'idle in%')",
            {std::to_string(MyDatabaseId), fmt::format("{{{}}}", fmt::join(locked, ","))});
    });
    if (holders.empty()) return "";
    return holders[0][0].value() + " holds a lock that the refresh needs: end its transaction";
}

}  // namespace

std::string obstacle_to(const catalog::Definition& rollup, const catalog::Rollup* planned,
                        const engine::Backlog& backlog) {
    if (RecoveryInProgress()) return "";
    const bool by_cron = lifecycle::needs_cron_job(rollup) && !rollup.options.paused;
    if (by_cron && !lifecycle::has_cron_job(rollup)) return "it has no active pg_cron job: set its policy again";
    const bool awaits_worker = core::next_refresh(backlog.situation(rollup)).has_value();
    // Whether the WAL holds changes is not known until it has been decoded.
    const bool awaits_decoder = rollup.options.from_wal();
    if (awaits_worker || awaits_decoder) {
        if (std::string lack = lack_of_workers(rollup.table); !lack.empty()) return lack;
    }
    if (planned != nullptr && !backlog.control && !lifecycle::is_complete(*planned))
        return "a restore has not made all its views, triggers and indexes: if that has ended, run rollup.refresh()";
    if (!awaits_worker && !awaits_decoder && !by_cron) return "";
    if (lifecycle::is_reserved(rollup.table)) return "a restore is loading it: wait until that session has ended";
    if (planned != nullptr && planned->guard_disabled)
        return "a guard trigger is disabled: enable it, or run rollup.refresh()";
    return awaits_worker || awaits_decoder ? lock_holder(rollup) : "";
}

}  // namespace rollup::worker
