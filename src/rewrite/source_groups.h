// Groups that the rollup cannot give, made from the source's rows as a refresh would make them.
#pragma once

#include "rewrite/groups.h"

namespace rollup::rewrite {

class SourceGroups {
public:
    // `fillers` has a value for each output that the stage does not compute, and null for the others.
    SourceGroups(const Groups& groups, int stage, const std::vector<Node*>& fillers);

    [[nodiscard]] Query* sealed() const;

    // Those of the first split's buckets that fail, one span of time after the other.
    [[nodiscard]] Query* failing() const;

private:
    [[nodiscard]] Query* where(Node* condition) const;

    const Groups& groups_;
    Query* query_;
};

// The named rows through which an execution passes the failing spans to SourceGroups::failing().
std::string failing_name(const Use& use);
std::vector<pg::Column> failing_columns(const Split& split);

bool reads_failing_buckets(const Query* branch);

}  // namespace rollup::rewrite
