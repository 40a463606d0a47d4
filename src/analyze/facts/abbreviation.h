// Putting the columns of subqueries into expressions, level after level, can make those grow exponentially.
#pragma once

#include "pg/nodes.h"

namespace rollup::analyze {

size_t count_nodes(void* tree);

// The expression itself, unless it is huge. Then a small tree in its place, which is only to be looked at: it holds the
// same aggregates, a window function and a volatile call if the expression does, and is equal to another just when the
// expressions are the same.
Node* abbreviated(Node* expression);

}  // namespace rollup::analyze
