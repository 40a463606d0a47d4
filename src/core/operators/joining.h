// The operators that put the rows of two nodes side by side.
#pragma once

#include "core/operators/common.h"

namespace rollup::core {

// A comparison of a value of one side's rows with a bound from the other side's. See core/crossing.h.
struct Threshold {
    Expr value;
    std::string bound;
    std::string less;   // the operator that puts two bounds in order
    std::string above;  // a row changes sides if "value above _low AND value below _high"
    std::string below;
    std::optional<Bucket> bucket{};  // if the value is a time bucket: that range, or a wider one, on its column
};

// The columns of a join's input that nothing reads but through thresholds.
struct Moving {
    Columns columns{};
    std::vector<Computed> steps{};  // from the input's columns to those that the bounds read
    std::vector<Threshold> thresholds{};
};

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
    // For an inner join: the distinct values of some left columns, from which the right rows are made. See covering.h.
    std::optional<NodeId> domain{};
    Columns searched{};  // the columns, of either side, that the condition says are equal to something

    // Hints, which change no row of the result.
    Moving moving_left{};
    Moving moving_right{};
    Moving moving_partners{};  // of the right side, as far as the condition alone goes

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
