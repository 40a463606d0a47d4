// A rollup that is not refreshed holds the log back for all that share it. These move its cursor without a refresh.
#pragma once

#include "engine/backlog.h"

namespace rollup::refresh {

// Whether nothing is pending, and so many entries are for other rollups that reads would gain by leaving them behind.
bool is_worth_passing(const engine::Backlog& backlog);

// Moves the cursor to the end of a backlog in which nothing is pending. The caller holds the rollup's lock, and the
// decoder has caught up with the backlog's snapshot.
void pass_over(const catalog::Definition& rollup, const engine::Backlog& backlog);

// For the worker. Passes over what is for other rollups, or gives up the pending changes for a rebuild if the log that
// it holds back takes more than rollup.max_backlog. It does nothing while the rollup is being refreshed.
void release_log(const catalog::Definition& seen);

// For the worker too. Takes the cursor from each rollup whose definition is gone or broken: nothing captures for it.
void release_log_of_broken_rollups();

}  // namespace rollup::refresh
