// Tells the row counter how far a statement's scans have come.
//
// A sequential scan is expected to do the table's estimated rows, and its progress is its position in the table. So it
// also counts the rows that its condition leaves out, and those that parallel workers take. Any other scan is expected
// to do the rows that the planner estimates for it. No scan counts more than expected, however often it is restarted.
#pragma once

#include "pg/error.h"

namespace rollup::pg {

// `run` must take the started plan to its end.
void counting_scans(PlanState* plan, const std::function<void()>& run);

}  // namespace rollup::pg
