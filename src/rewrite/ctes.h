#pragma once

#include "pg/error.h"

namespace rollup::rewrite {

// Puts a copy of the CTE's query in each place that reads it, as the planner's function of this name does.
void inline_cte(Query* owner, CommonTableExpr* cte);

// Makes a subquery of each plain CTE that the planner would inline anyway, so that an aggregate over it sees its
// tables.
void inline_ctes(Query* query);

}  // namespace rollup::rewrite
