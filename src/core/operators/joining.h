// The operators that put the rows of two nodes side by side.
#pragma once

#include "core/operators/common.h"

namespace rollup::core {

struct Join {
    // A semi or anti join gives the left rows that have a partner, or have none. A mark join says which do.
    enum Kind { inner, left_outer, semi, anti, mark };
    struct Side {
        NodeId node;
        Expr condition;  // between the left rows and this node's
    };
    Kind kind;
    NodeId left;
    Side right;
    bool at_most_one = false;  // right row for each left row

    // A node that has one row for a left row just when that has any partner.
    std::optional<Side> partners{};
    ColumnId marked = 0;
    Columns searched{};  // the columns, of either side, that the condition says are equal to something

    [[nodiscard]] Nodes inputs() const;
    [[nodiscard]] Provided provides() const;
    [[nodiscard]] ColumnSet prune(const ColumnSet& needed) const;
    Strings current(Evaluation& run, const Columns& out) const;
    Changes changes(Evaluation& run, const Columns& out) const;
    [[nodiscard]] Strings structure() const;
    [[nodiscard]] Searches searches() const;
};

using JoiningOperators = std::variant<Join>;

}  // namespace rollup::core
