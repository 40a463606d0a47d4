// Splits the buckets for one execution, and weighs reading the source for those that fail.
#pragma once

#include "pg/rows.h"
#include "rewrite/alternative.h"

namespace rollup::rewrite {

struct Ragged {
    Cost cost = 0;
    bool has_failing = false;
    std::string unindexed{};  // a time by which no index finds the rows, in the user's words
};

// A generic plan assumes that a time range with unknown ends is short. most_widening() is the largest factor by which
// that can understate the cost of the query's own plan. cost_of_own() is that plan's cost with this execution's
// parameters.
double most_widening(const std::vector<Use>& uses);
Cost cost_of_own(const QueryDesc* query, const std::vector<Use>& uses);

// Sets the use's parameters and publishes its failing spans. Its pending groups must be in the workspace already.
void split_buckets(const catalog::Rollup& rollup, const Use& use, const Alternative& alternative,
                   ParamListInfo parameters, pg::Workspace& workspace, Ragged& ragged);

}  // namespace rollup::rewrite
