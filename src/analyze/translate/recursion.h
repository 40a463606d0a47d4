// WITH RECURSIVE, as a stage above the plans of its two halves.
#pragma once

#include "analyze/translate/lateral.h"

namespace rollup::analyze {

// `query` is a copy of the CTE's.
Table read_recursion(const Scope::Cte& cte, Query* query);

// The same for a bound one that refers to columns of `rows`. The table's node has those too.
Table join_recursion(const Scope::Cte& cte, NodeId rows, Query* query, const OuterCondition& outer);

// The server gives a recursion's rows round by round, and stops when no more are asked for. A stage does neither.
// The first says whether a node's rows may come from something that only a LIMIT ends. The second throws for a
// subquery that may rely on either.
bool may_be_endless(const core::Plan& plan, NodeId node);
void require_no_reliance_on_rounds(Node* expression);

}  // namespace rollup::analyze
