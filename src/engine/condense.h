// Merges the changes that the plan cannot tell apart, before any statement evaluates anything for them.
#pragma once

#include "core/condensing.h"
#include "pg/select.h"

namespace rollup::engine {

// From packed rows of these attributes to ordinary rows with the same columns. Nothing if a summed column has a type
// that it cannot add, or if so few rows merge that the packed ones are quicker to read.
std::optional<pg::Rows> condense(const pg::Rows& packed, const std::set<int>& attributes, const core::Condensing& how,
                                 pg::Workspace& workspace);

// The same for the rows of a statement that has not begun, whose columns count from 0. It merges as many as it can.
std::optional<pg::Rows> condense(pg::Cursor& cursor, const core::Condensing& how, pg::Workspace& workspace);

}  // namespace rollup::engine
