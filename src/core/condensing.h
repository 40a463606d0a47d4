// Condensing merges the changes to a source that the plan cannot tell apart into one row.
//
// The merged row's sign is the sum of their signs, and each summed column holds their total. That gives the right
// result only if no other source has changed, and the rows go through filters, maps and inner joins to an aggregate
// that only counts and sums.
#pragma once

#include "core/plan.h"

namespace rollup::core {

// The attributes in which merged rows may differ. They must agree in all others.
struct Condensing {
    std::set<int> summed;          // read only by sums and counts of the column itself
    std::map<int, int64_t> spans;  // read only through time buckets; the value is their Computed::span
};

std::optional<Condensing> condensing(const Plan& plan, int source);

// The same for the present rows of a node between a scan and its aggregate. Columns go by position, from 0.
std::optional<Condensing> condensing_of_rows(const Plan& plan, NodeId node);

}  // namespace rollup::core
