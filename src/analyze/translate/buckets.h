// Turns a key that is a time bucket back into a range on a column of a source or of a stage.
#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

// The keys that are buckets of a column that `input` provides. A range may be a little too wide, since the key itself
// is compared too, but is never too narrow.
std::vector<core::Bucket> find_buckets(const Builder& builder, NodeId input, const Columns& keys);

// The same for any expression with bounds on its value. The result's key is unset.
std::optional<core::Bucket> find_range(const Builder& builder, NodeId input, Node* value, const std::string& low,
                                       const std::string& high);

// For the conditions of a join that equate a bucket of one side's source with a value of the other side's, as a
// calendar does: the range that each implies.
std::vector<core::Bucket> ranges_of_joined_buckets(const Builder& builder, const std::vector<Node*>& conditions,
                                                   NodeId left, NodeId right);

// The buckets whose range an index or partition pruning can use.
std::vector<core::Bucket> indexed(const Builder& builder, std::vector<core::Bucket> buckets);

}  // namespace rollup::analyze
