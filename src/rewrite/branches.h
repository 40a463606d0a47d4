// Makes the subquery that groups.h describes.
#pragma once

#include "rewrite/groups.h"

namespace rollup::rewrite {

// It also completes the use, with the stages that are read and a survey for each split that has terms. `conditions`
// are over the subquery's columns, and hold for every group that counts.
Query* groups_query(Groups& groups, const std::vector<Node*>& conditions);

// The same statement for an execution in which no bucket fails.
Query* without_failing_buckets(const Query* statement);

}  // namespace rollup::rewrite
