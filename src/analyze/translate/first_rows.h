// Aggregates that give the value of one row of their group: rollup.first, rollup.last, and the ends of an array_agg.
#pragma once

#include "analyze/translate/indexes.h"

namespace rollup::analyze {

struct SortedBy {
    Node* expression;
    core::Direction direction;
};

// For a call of one of this extension's aggregates that pick a row: its value, and then its sort keys, with a ROW taken
// apart. Empty if a stage could not hold or sort them.
std::vector<SortedBy> value_and_sort_keys(const Aggref* call);

// rollup.head(value ORDER BY keys), where those are given as above.
Aggref* make_head(const std::vector<SortedBy>& fields);

// The node if it is array[subscript], or else null.
const SubscriptingRef* as_element(Node* node);
bool is_one(Node* node);

// The array in cardinality(array), array_length(array, 1) or array_upper(array, 1), or null.
Node* array_measured_by(Node* subscript);

// If the node is the first or the last element of an ordered array_agg, a call of rollup.head that gives the same.
// Otherwise null.
Aggref* as_head(Node* node, const std::function<bool(Node*)>& is_never_null);

// For a bound call that picks a row: lets its part fetch a group's next rows by an index that has them in order.
// Returns advice on that index, or nothing if no index could serve.
std::optional<Advice> plan_refill(const Builder& builder, const core::Aggregate& stage, core::Part& part,
                                  const Aggref* call);

}  // namespace rollup::analyze
