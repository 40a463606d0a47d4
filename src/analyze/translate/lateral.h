// FROM items that read no table. The server evaluates them for each row, just as the user wrote them.
#pragma once

#include "analyze/translate/scope.h"

namespace rollup::analyze {

// Whether a query reads a table, or a CTE from outside itself.
bool reads_tables(Query* query);

// Puts a bound query, or the functions of a range table entry, beside each row. A condition, which `outer` gives from
// the new columns, makes it a LEFT JOIN.
using OuterCondition = std::function<Node*(const Columns&)>;
Table beside(Builder& builder, NodeId rows, Query* query, const OuterCondition& outer);
Table beside(Scope& scope, NodeId rows, RangeTblEntry* entry, const OuterCondition& outer);

}  // namespace rollup::analyze
