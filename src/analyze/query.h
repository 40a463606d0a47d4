// One level of a query, clause by clause.
#pragma once

#include "analyze/scope.h"

namespace rollup::analyze {

// Adds the query's operators to the plan. It changes the tree.
Table translate(Builder& builder, Query* query, Scope* outer);

}  // namespace rollup::analyze
