#pragma once

#include "pg/error.h"

namespace rollup::rewrite {

// Makes a subquery of each plain CTE that the planner would inline anyway, so that an aggregate over it sees its
// tables.
void inline_ctes(Query* query);

}  // namespace rollup::rewrite
