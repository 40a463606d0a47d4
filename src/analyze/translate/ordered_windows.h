#pragma once

#include "analyze/translate/frames.h"

namespace rollup::analyze {

// The order of clauses whose targets are columns, without the columns that cannot break a tie. Nothing if there is none
// left, or if a stage's index cannot have that order.
std::optional<std::vector<core::SortKey>> index_order(List* clauses, const Query* query, const Columns& keys);

// Adds the stage for calls of limited reach, on top of two empty maps. Later steps may turn those into a Top and a map
// that adds a key.
void add_ordered_window(Builder& builder, NodeId& rows, const Columns& keys, const std::vector<core::SortKey>& order,
                        const std::vector<WindowCall>& calls, const std::string& subject);

// Makes the ordered windows store less, now that all their readers are known. The plan must be complete, but not yet
// pruned.
void settle_ordered_windows(Builder& builder);

}  // namespace rollup::analyze
