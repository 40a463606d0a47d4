// WITH RECURSIVE, as a stage above the plans of its two halves.
#pragma once

#include "analyze/translate/lateral.h"

namespace rollup::analyze {

// `query` is a copy of the CTE's.
Table read_recursion(const Scope::Cte& cte, Query* query);

// The same for a bound one that refers to columns of `rows`. The table's node has those too.
Table join_recursion(const Scope::Cte& cte, NodeId rows, Query* query, const OuterCondition& outer);

// The server works out only as much of a recursion as it is asked for, and a stage all of it. The first says whether a
// node's rows may come from something that only a LIMIT ends. The second says whether a bound expression may be all
// that ends one inside it, or that keeps it from starting.
bool may_be_endless(const core::Plan& plan, NodeId node);
bool may_stop_a_recursion(Node* expression);

}  // namespace rollup::analyze
