// Keeps what the planner makes of a plan's SQL in proportion to the plan.
//
// That SQL is subqueries in subqueries, without the MATERIALIZED, OFFSET 0 or security barrier that the query may have
// had. The planner merges them all. It puts a column's expression wherever the column is read, so 14 levels that each
// read it three times make 3^14 copies. It plans a subquery once for each use, and copies it once for each level above.
//
// A fence stops this growth, but also costs time for each row or hides an index. So a plan gets fences only if it would
// grow far beyond its own size without them.
#pragma once

#include "core/plan.h"

namespace rollup::core {

// Sets the hints of a pruned plan's nodes.
void place_fences(Plan& plan);

}  // namespace rollup::core
