// What the operators have in common. core/operators.h says what each of them must have.
#pragma once

#include "core/machine.h"

namespace rollup::core {

class Evaluation;
struct Plan;
struct Changes;

using Nodes = std::vector<NodeId>;

// The columns that an operator can give: its own, and all that some of its inputs can.
struct Provided {
    Columns own{};
    Nodes passed_on{};
};

struct Computed {
    ColumnId column;
    Expr expression;
    // If not empty, a faster form of the expression (translate/quick.h). No index matches it, so it is used only where
    // rows are not looked up by this column.
    std::string quick{};
    // For a time bucket of a column: the length in microseconds of the local minute, hour or day within which the
    // bucket cannot change (pg/time_spans.h).
    int64_t span = 0;
};

// A key that is a time bucket: its rows have `column` between two bounds, which are expressions of the key.
struct Bucket {
    ColumnId key;
    ColumnId column;
    std::string low;
    std::string high;
    bool indexed = false;  // otherwise the range is of no use
};

// Columns by which an operator looks up the rows of a node below it.
struct Search {
    NodeId node;
    Columns columns;
};
using Searches = std::vector<Search>;

// The columns by which some groups or partitions are read again.
Columns reread_by(Columns keys, const std::vector<Bucket>& buckets);

// For structure().
std::string listed(const Columns& columns);
std::string listed(const std::vector<Computed>& list);

}  // namespace rollup::core
