// GROUP BY, with its grouping sets and aggregates, as aggregate stages.
#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

struct Measure {
    Aggref* call;
    ColumnId column;
};

// Puts the groups of `query` above `node`. Its target list and HAVING must be bound, and are changed to refer to the
// groups' columns. `carried` are further keys, which get new numbers. If they are the columns of a `domain`, an empty
// grouping set has a row for each of the domain's rows.
std::vector<Measure> group(Builder& builder, NodeId& node, Query* query, Columns& carried,
                           const std::optional<Table>& domain);

// The distinct values of some expressions. Returns their columns.
Columns distinct(Builder& builder, NodeId& node, const std::vector<Node*>& expressions, const std::string& purpose);

}  // namespace rollup::analyze
