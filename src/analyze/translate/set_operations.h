// UNION, INTERSECT and EXCEPT.
#pragma once

#include "analyze/translate/query.h"

namespace rollup::analyze {

// Defines the columns that the query's target list refers to, and those that `link` carries.
NodeId combine_sets(Scope& scope, Link& link);

}  // namespace rollup::analyze
