// Spares an ordered array_agg of which an outer query reads only the ends:
//
//   SELECT prices[1], prices[cardinality(prices)] FROM (SELECT array_agg(price ORDER BY at) AS prices ...) bars
//
// The subquery gives an array of just those two elements instead, which first_rows.h knows how to keep.
#pragma once

#include "pg/nodes.h"

namespace rollup::analyze {

void shorten_arrays(Query* query);

}  // namespace rollup::analyze
