// DISTINCT ON, LIMIT and OFFSET. The query's targets must be columns.
#pragma once

#include "analyze/translate/scope.h"

namespace rollup::analyze {

void keep_first_of_each(Scope& scope, NodeId& rows, const Columns& carried);

// Does nothing for a query without LIMIT and OFFSET.
void limit(Scope& scope, NodeId& rows, const Columns& carried);

}  // namespace rollup::analyze
