// A join whose right rows are made from the distinct values of the left ones. No old left row has a value that has just
// come, and the old left rows with a value that has gone are all among the left changes. So only the right rows of
// values that stay make the join search its left side.
#pragma once

#include "core/evaluation.h"

namespace rollup::core {

// The second term of such a join's changes, (L - dL) join dR, without the right rows of values that stay. Those are
// left in `rest`.
Strings with_values_gone(const Join& join, Evaluation& run, const Columns& out, Changes& rest);

}  // namespace rollup::core
