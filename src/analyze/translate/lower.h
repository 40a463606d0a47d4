// Takes out of a bound expression what is not a function of its row alone: subqueries on tables, comparisons with the
// clock, other values that move, and volatile calls. Each becomes a column of an operator that is added above `rows`.
#pragma once

#include "analyze/translate/scope.h"

namespace rollup::analyze {

bool needs_lowering(Node* expression);
bool is_table_sublink(Node* node);

// The value of an expression that needs no lowering and folds to a constant, or null. known_value() also returns null
// for an SQL NULL.
Const* folded(Node* expression);
Const* known_value(Node* expression);

// Whether it has no subquery on tables and no volatile call.
bool only_moves(Node* expression);

Node* lower(Scope& scope, NodeId& rows, Node* expression);
std::vector<Node*> lower(Scope& scope, NodeId& rows, std::vector<Node*> expressions);

// Like lower(), but only for the subqueries, comparisons and values whose columns `rows` all has.
Node* lower_within(Scope& scope, NodeId& rows, Node* expression);

// Keeps the rows that meet a condition.
void keep_where(Scope& scope, NodeId& rows, Node* condition);

}  // namespace rollup::analyze
