// DISTINCT ON, LIMIT and OFFSET. The query's targets must be columns.
#pragma once

#include "analyze/translate/scope.h"

namespace rollup::analyze {

// Past this, the rows are ranked by a window instead.
inline constexpr int64 most_leading_rows = 1'000'000'000;

// A stage for the rows up to a rank, and its line for rollup.explain. Neither is added to the plan.
std::pair<core::Top, Note> first_ranks(Builder& builder, NodeId input, const Columns& keys,
                                       const std::vector<core::SortKey>& order, core::Ranking ranking, int64 bound);

void keep_first_of_each(Scope& scope, NodeId& rows, const Columns& carried);

// Does nothing for a query without LIMIT and OFFSET.
void limit(Scope& scope, NodeId& rows, const Columns& carried);

}  // namespace rollup::analyze
