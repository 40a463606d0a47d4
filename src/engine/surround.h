#pragma once

#include "core/machine.h"
#include "engine/open_table.h"

namespace rollup::engine {

// See core::Machine::surround. A partition that the index does not keep in order is one stretch.
// It gives up, so that the rollup is rebuilt, rather than hold more than `most_bytes` of rows that went.
pg::Rows surround(const catalog::StoredTable& stored, const pg::Rows& changes, const core::Surroundings& wanted,
                  Size most_bytes, pg::Workspace& workspace);

}  // namespace rollup::engine
