// A TRUNCATE that lists a rollup with shards, along with its sources.
#pragma once

#include "pg/error.h"

namespace rollup::citus {

// If the command lists any, has `run` carry it out without them, then empties them, and returns true.
bool truncate_rollups(const TruncateStmt* command, const std::function<void(TruncateStmt*)>& run);

}  // namespace rollup::citus
