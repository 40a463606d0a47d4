// Which stages hold rows that matter to some rows of the output alone.
#pragma once

#include "core/plan.h"

namespace rollup::core {

// For each of some columns of the output, the stage's column that it is a copy of, if there is one.
using KeyColumns = std::vector<std::optional<ColumnId>>;

// Such a stage may lose all rows that meet a condition on those columns, if it ignores their changes from then on. The
// output's other rows stay right. Every stage between it and the output has those columns too, and must do the same.
//
// Rollups store no list of these stages. A release that finds fewer of them must have its rollups rebuilt.
std::map<NodeId, KeyColumns> stages_divided_by(const Plan& plan, const Columns& keys);

}  // namespace rollup::core
