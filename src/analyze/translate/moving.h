// Values that change with no write: expressions of the clock, and calls of functions that read what cannot be watched.
//
// Each is kept in a stage, once for each distinct value of its operands from the row, and joined to the rows. A refresh
// computes the stage again, and the aim is to find it unchanged. So the stage takes in as much of the surrounding
// expression as it can without needing more of the row: now()::date changes once a day, but now() at each refresh.
#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

// A copy of a bound tree with a column in place of each such value whose operands `rows` provides.
Node* store_moving_values(Builder& builder, NodeId& rows, Node* tree);

}  // namespace rollup::analyze
