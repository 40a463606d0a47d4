// FROM and WHERE, as a tree of joins with each condition as low as it can go.
#pragma once

#include "analyze/translate/scope.h"

namespace rollup::analyze {

// `seed` is a node whose rows are joined to the FROM list, and whose columns the query may refer to.
NodeId read_from(Scope& scope, std::optional<NodeId> seed);

}  // namespace rollup::analyze
