// Joins a few signed rows to a node that joins more tables than the planner will put in order.
//
// Past join_collapse_limit the planner goes by the written order. For (a JOIN b JOIN c ...) JOIN changes, it would join
// the first tables in whole before it came to the changes. So the order is written here, from the changes outwards:
// ((changes JOIN c) JOIN b) JOIN a. Joins, filters and maps are linear in their (left) input, so the rows are the same.
#pragma once

#include "core/evaluation.h"

namespace rollup::core {

struct SignedRows {
    std::string query;
    Columns columns;  // beside the sign
};

// A query for `out` and the sign, of the inner join of the rows with the node's present ones. Nothing if the planner
// can find the order itself.
std::optional<std::string> probed(Evaluation& run, NodeId node, const SignedRows& rows, const Expr& on,
                                  const Columns& out);

// The join of some left rows with the present right ones. It is in operators/join.cpp.
std::string with_present_right(const Join& join, Evaluation& run, const std::string& left, const Columns& out,
                               const Strings& extra);

}  // namespace rollup::core
