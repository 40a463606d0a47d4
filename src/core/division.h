// Finds the stages whose rows can be divided by key columns of the output: a stored row affects only the output rows
// with the same values in those columns. Ageing uses this to delete old groups from stages.
#pragma once

#include "core/plan.h"

namespace rollup::core {

// For each of some columns of the output, the stage's column that it is a copy of, if there is one.
using KeyColumns = std::vector<std::optional<ColumnId>>;

// Such a stage may delete all rows that meet a condition on the key columns, if it ignores changes to those rows from
// then on. The output's other rows stay right. Every stage between it and the output has the key columns too, and must
// do the same.
//
// Rollups store no list of these stages. A release that finds fewer of them must have its rollups rebuilt.
std::map<NodeId, KeyColumns> stages_divided_by(const Plan& plan, const Columns& keys);

}  // namespace rollup::core
