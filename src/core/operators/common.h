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
    std::string quick{};  // if not empty, the same for rows that no index is to find
    int64_t span = 0;     // for a time bucket of a column: the microseconds of the local spans that it is made of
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
