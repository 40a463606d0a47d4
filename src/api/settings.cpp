#include "api/settings.h"

#include "board/board.h"
#include "capture/trigger/shortcut.h"
#include "lifecycle/lifecycle.h"
#include "log/trim.h"
#include "pg/giving_way.h"
#include "worker/process.h"

namespace rollup::api {

void define_settings() {
    DefineCustomBoolVariable("rollup.capture_shortcut",
                             "Captures rows as a statement writes them, with no trigger event.", nullptr,
                             &capture::takes_shortcuts, true, PGC_SUSET, 0, nullptr, nullptr, nullptr);
    DefineCustomBoolVariable(
        "rollup.early_deadlock_check",
        "Makes the extension's commands retry after a deadlock, so that the writer is not cancelled.", nullptr,
        &pg::looks_early_for_deadlocks, true, PGC_SUSET, 0, nullptr, nullptr, nullptr);
    DefineCustomIntVariable("rollup.max_rollups", "Sets the most rollups that a database can have.", nullptr,
                            &lifecycle::max_rollups, lifecycle::max_rollups, 1, INT_MAX, PGC_SUSET, 0, nullptr, nullptr,
                            nullptr);
    DefineCustomIntVariable(
        "rollup.max_backlog",
        "Sets how much of the change log may wait for one rollup before that rollup is rebuilt instead.", nullptr,
        &log::max_backlog, log::max_backlog, 1, INT_MAX, PGC_SUSET, GUC_UNIT_MB, nullptr, nullptr, nullptr);
    DefineCustomIntVariable(
        "rollup.trim_after",
        "Sets how much of the change log a rollup applies before it deletes the changes that all rollups have applied.",
        nullptr, &log::trim_after, log::trim_after, 0, INT_MAX, PGC_SUSET, GUC_UNIT_KB, nullptr, nullptr, nullptr);
    DefineCustomIntVariable("rollup.max_workers", "Sets the most workers that refresh rollups at once.", nullptr,
                            &worker::max_workers, worker::max_workers, 1, board::max_worker_slots, PGC_SIGHUP, 0,
                            nullptr, nullptr, nullptr);
    DefineCustomIntVariable("rollup.sweep_interval",
                            "Sets how often each database is searched for work that no commit announced.", nullptr,
                            &worker::sweep_interval, worker::sweep_interval, 1, SECS_PER_DAY, PGC_SIGHUP, GUC_UNIT_S,
                            nullptr, nullptr, nullptr);
}

}  // namespace rollup::api
