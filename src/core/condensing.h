// Which changes to a source the plan cannot tell apart, so that one row may stand for them all.
//
// Such a row has their number, with their sign, for its own sign, and their totals in the columns that are summed. That
// is right where nothing else has changed, and the rows go through filters, maps and inner joins to an aggregate that
// only counts and sums.
#pragma once

#include "core/plan.h"

namespace rollup::core {

// By attribute. The rows agree in all others.
struct Condensing {
    std::set<int> summed;          // read only by sums and counts of the column itself
    std::map<int, int64_t> spans;  // read only through time buckets, which are made of spans of this length
};

std::optional<Condensing> condensing(const Plan& plan, int source);

// The same for the present rows of a node on that way, by the position of the column from 0.
std::optional<Condensing> condensing_of_rows(const Plan& plan, NodeId node);

}  // namespace rollup::core
