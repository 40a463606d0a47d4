// UNION, INTERSECT and EXCEPT.
#pragma once

#include "analyze/translate/query.h"

namespace rollup::analyze {

// Defines the columns that the query's target list refers to, and those that `link` carries.
NodeId combine_sets(Scope& scope, Link& link);

// One side of the query's set operation. The table has its columns, and then the carried ones.
Table read_operand(Scope& scope, const Link& link, Node* operand);

// An operand's column with the type and collation of the operation's.
core::Expr converted(const Builder& builder, ColumnId from, ColumnId to);

}  // namespace rollup::analyze
