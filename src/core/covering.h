// A shortcut for a join whose right rows are made from the distinct values of its left rows (Join::domain). If a value
// is new, no old left row has it. If a value has gone, all old left rows that had it are among the left changes. So the
// join must search its left side only for the right changes whose value was there before and still is.
#pragma once

#include "core/evaluation.h"

namespace rollup::core {

// Returns the second term of such a join's changes, (L - dL) join dR, for the values that came or went. `rest` comes in
// as dR, and is cut down to the changes whose value stays.
Strings with_values_gone(const Join& join, Evaluation& run, const Columns& out, Changes& rest);

}  // namespace rollup::core
