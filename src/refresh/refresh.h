// Refreshing a rollup along with those that it reads: the locks, the snapshot that they share, and trying again.
#pragma once

#include "catalog/control.h"
#include "catalog/pipeline.h"
#include "catalog/rollup.h"

namespace rollup::refresh {

enum class Method { automatic, incremental, full };

std::string to_string(Method method);

// Whether `method` does more work than `other`, in the order none, delta, recompute, full.
bool is_dearer(const std::string& method, const std::string& other);

struct Refreshed {
    catalog::HistoryEntry entry{};
    int64 trimmed = 0;  // entries of the log that were deleted, which vacuum must clear away
};

// Refreshes all rollups of the pipeline under one snapshot, so that none mixes two moments. The method and the result
// are those of `target`; the others get the cheapest. The caller has checked the user's rights.
Refreshed refresh(const catalog::Pipeline& pipeline, Oid target, Method method);

// For a user: with the upstream rollups that are the user's, or that the worker would refresh too.
Refreshed refresh(Oid table, Method method, bool upstream);

// The same, but it writes no history if nothing is pending.
void catch_up(Oid table);

// For a caller that holds the rollup's lock, has asked for a rebuild, and took its snapshot after the lock.
void rebuild_under_active_snapshot(Oid table);

// Whether this session is between a refresh's first write and its new cursor, as a trigger on the table is. The stored
// rows and the pending changes do not add up to the query then.
bool is_half_refreshed(Oid table);

// Raises an error in the middle of a statement that writes one of the tables.
void require_captured(const std::vector<Oid>& tables, const char* action);

}  // namespace rollup::refresh
