// Gives the groups a column for each way in which a query looks at the time of their buckets. See time/split.h.
#pragma once

#include "rewrite/groups.h"

namespace rollup::rewrite {

struct Key {
    core::ColumnId column;
    Node* expression;
    bool has_one_spelling;
    int stage = every_stage;
    Node* time = nullptr;  // if it is a bucket
};

// Each of these returns null if the expression is not of its kind.

// A comparison of the time, or of a chain over it, with a value that is known when the query starts.
Node* over_bound(Groups& groups, const Key& bucket, const OpExpr* comparison);

// The same with a value that comes from one other item of FROM, or from a subquery.
Node* over_calendar(Groups& groups, const Key& bucket, const OpExpr* comparison);

// An expression, such as a coarser bucket, that has one value throughout at least some buckets.
Node* over_member(Groups& groups, const Key& bucket, Node* expression);

// Takes a condition that all rows of the sources must pass. If it is just a bound, no row beyond the bound need be
// read.
void note_condition(Groups& groups, Node* translated);

// Whether an output needs the parameters that a survey gives.
bool needs_survey(Node* stored);

// Conditions in the stored form that select the buckets of a split that serve: the first by its bounds, the second by
// its survey. The second is null if it has no survey.
std::vector<Node*> beside_bounds(const Groups& groups, size_t split);
Node* serves_terms(const Groups& groups, size_t split);

}  // namespace rollup::rewrite
