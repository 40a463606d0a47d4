// A subquery whose partners must be counted is expensive for each row, so it should be tested on as few rows as
// possible.
#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

// Whether a condition should wait until all pieces are joined: it is such a subquery, and the joins can drop its rows
// but not multiply them. All conditions are bound.
bool waits_for_joins(const Builder& builder, Node* condition, const std::vector<NodeId>& pieces,
                     const std::vector<Node*>& conditions);

}  // namespace rollup::analyze
