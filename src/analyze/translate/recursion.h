// WITH RECURSIVE, as a stage above the plans of its two halves.
#pragma once

#include "analyze/translate/lateral.h"

namespace rollup::analyze {

// `query` is a copy of the CTE's.
Table read_recursion(const Scope::Cte& cte, Query* query);

// The same for a bound one that refers to columns of `rows`. The table's node has those too.
Table join_recursion(const Scope::Cte& cte, NodeId rows, Query* query, const OuterCondition& outer);

// The server computes only as much of a recursion as it is asked for, but a stage computes all of it. may_be_endless()
// says whether a node's rows may come from a recursion that only a LIMIT ends. may_stop_a_recursion() says whether a
// bound expression may be the only thing that ends a recursion inside it, or keeps it from starting.
bool may_be_endless(const core::Plan& plan, NodeId node);
bool may_stop_a_recursion(Node* expression);

}  // namespace rollup::analyze
