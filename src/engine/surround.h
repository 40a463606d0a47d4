#pragma once

#include "core/machine.h"
#include "engine/open_table.h"

namespace rollup::engine {

// See core::Machine::surround. Where the index could not hold the order, a stretch is a whole partition.
pg::Rows surround(const catalog::StoredTable& stored, const pg::Rows& changes, const core::Surroundings& wanted,
                  pg::Workspace& workspace);

}  // namespace rollup::engine
