// What lies below a part with no rule may still have rules. In
//
//     SELECT json_agg(d) FROM (SELECT day, count(*) FROM events GROUP BY 1 ORDER BY 1) d
//
// only the outer query is run again, and it reads the stored groups.
#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

// Plans those subqueries, views and CTEs of a standalone query that are worth it, and makes the query read their rows
// by name.
std::vector<core::Rerun::Fed> feed_subqueries(Builder& builder, Query* query);

}  // namespace rollup::analyze
