// Values that change with no write: expressions of the clock, and calls of functions that read what cannot be watched.
//
// Each is kept in a stage, once for each distinct value of what it takes from the row, and joined to the rows. A
// refresh works the stage out again, and mostly finds it unchanged. So the stage takes in as much of the expression
// around the value as it can without needing more of the row: now()::date changes once a day, and now() at each
// refresh.
#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

// A copy of a bound tree in which columns stand for those values for which `rows` has all that they need.
Node* store_moving_values(Builder& builder, NodeId& rows, Node* tree);

}  // namespace rollup::analyze
