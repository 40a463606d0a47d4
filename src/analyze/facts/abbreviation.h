// Putting the columns of subqueries into expressions, level after level, can make those grow exponentially.
#pragma once

#include "pg/nodes.h"

namespace rollup::analyze {

size_t count_nodes(void* tree);

// Returns the expression itself, unless it is huge. Then it returns a small tree that can be inspected but not
// evaluated. That tree holds the same aggregates, and a window function and a volatile call if the expression does. Two
// such trees are equal exactly when their expressions are.
Node* abbreviated(Node* expression);

}  // namespace rollup::analyze
