// The log cannot be trimmed past the cursor of a rollup that is not refreshed, which affects all that share it. These
// functions move such a cursor without a refresh.
#pragma once

#include "engine/backlog.h"

namespace rollup::refresh {

// Whether nothing is pending, but so many entries past the cursor matter only to other rollups that moving it would
// speed up reads.
bool is_worth_passing(const engine::Backlog& backlog);

// Moves the cursor to the end of a backlog in which nothing is pending. The caller holds the rollup's lock, and the
// decoder has caught up with the backlog's snapshot.
void pass_over(const catalog::Definition& rollup, const engine::Backlog& backlog);

// For the worker. Moves the cursor past entries that matter only to other rollups. If the log that the rollup holds
// back exceeds rollup.max_backlog, its pending changes are thrown away and it is marked for a rebuild. It does nothing
// while the rollup is being refreshed.
void release_log(const catalog::Definition& seen);

// For the worker too. Removes the cursor of each rollup whose definition is gone or broken, since nothing captures for
// it.
void release_log_of_broken_rollups();

}  // namespace rollup::refresh
