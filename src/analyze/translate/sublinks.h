// Subqueries in expressions, as joins.
#pragma once

#include "analyze/translate/scope.h"

namespace rollup::analyze {

// Joins a bound subquery to the rows, and returns an expression for its value. With `only_truth`, NULL may be false.
Node* join_sublink(Scope& scope, NodeId& rows, SubLink* link, bool only_truth);

// If the condition is [NOT] EXISTS or IN, keeps just the rows that meet it and returns true.
bool filter_by_sublink(Scope& scope, NodeId& rows, Node* condition);

}  // namespace rollup::analyze
