// Tells the row counter how far a statement's scans have come.
//
// A scan of a whole table stands for the table's rows, and goes by its place in the table. So it also counts the rows
// that its condition leaves out, and those that parallel workers take. Any other stands for the rows that the planner
// expects of it. None counts for more, however often it runs.
#pragma once

#include "pg/error.h"

namespace rollup::pg {

// `run` must take the started plan to its end.
void counting_scans(PlanState* plan, const std::function<void()>& run);

}  // namespace rollup::pg
