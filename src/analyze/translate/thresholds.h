// Finds the columns that a join's input gives only to be compared with. core/crossing.h says what that is good for.
#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

// Notes where rows are compared with a value that moves. The plan is pruned, and keeps its structure.
void find_thresholds(Builder& builder);

}  // namespace rollup::analyze
