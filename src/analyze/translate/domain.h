// The distinct values that some outer columns take. What refers to those columns is computed for all of these values
// at once, and then joined back to the outer rows.
#pragma once

#include "analyze/translate/join.h"

namespace rollup::analyze {

class Domain {
public:
    // It may add columns to the outer rows.
    Domain(Builder& builder, NodeId& outer_rows, const core::ColumnSet& outer_columns,
           const std::string& subject = "outer values of a correlated subquery");

    [[nodiscard]] const Table& table() const { return table_; }

    // The same values under new numbers, for the other side of a join.
    [[nodiscard]] Domain twin() const;

    // A copy of a bound tree that refers to the domain in place of the outer rows.
    [[nodiscard]] Node* redirected(void* tree) const;

    // Between the outer rows and rows that hold the domain's values in `keys`.
    [[nodiscard]] Match match(const Columns& keys) const;

private:
    Builder& builder_;
    Columns outer_;
    Columns parameters_;  // the outer rows' column for each of the table's; the first ones stand for outer_
    Table table_;
};

}  // namespace rollup::analyze
