#pragma once

#include "core/machine.h"
#include "engine/open_table.h"

namespace rollup::engine {

// See core::Machine::surround. A partition that the index does not keep in order is one stretch.
pg::Rows surround(const catalog::StoredTable& stored, const pg::Rows& changes, const core::Surroundings& wanted,
                  pg::Workspace& workspace);

}  // namespace rollup::engine
