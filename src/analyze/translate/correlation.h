// Subqueries that refer to the query around them, computed for all outer rows at once and then joined to those.
#pragma once

#include "analyze/translate/join.h"
#include "analyze/translate/lateral.h"

namespace rollup::analyze {

struct Correlated {
    Table table;
    Match match;   // between the outer rows and the table's
    Columns keys;  // the table's columns that `match` equates, if that is all that it does
};

// `query` must be bound. With `by_keys`, the match is made of equalities alone.
Correlated decorrelate(Scope& scope, NodeId& outer_rows, Query* query, bool by_keys);

// For a query with aggregates, no GROUP BY and only equalities for its correlation: joins it to the rows, and returns
// its select list. Nothing for any other query.
std::optional<std::vector<Node*>> join_totals(Scope& scope, NodeId& outer_rows, Query* query);

// A LATERAL subquery. The table's node has the outer rows' columns too.
Table join_lateral(Scope& scope, NodeId outer_rows, Query* query, const OuterCondition& outer);

}  // namespace rollup::analyze
