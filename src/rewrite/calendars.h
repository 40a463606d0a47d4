#pragma once

#include "rewrite/placing.h"

namespace rollup::rewrite {

// A statement of its own that gives every value that the expression can have in the query, and maybe more. Null unless
// it reads at most one item of FROM, which is no source, and nothing of the queries around.
Query* all_values(const Placing& placing, Node* expression);

}  // namespace rollup::rewrite
