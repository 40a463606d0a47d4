// Finds the columns that a join's input gives only to be compared with. core/crossing.h says what that is good for.
#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

// Fills in each join's Moving hints. The plan must be pruned, and keeps its structure.
void find_thresholds(Builder& builder);

}  // namespace rollup::analyze
