// Expressions for statements that evaluate them row after row, where no index could match them.
#pragma once

#include "pg/error.h"

namespace rollup::analyze {

// The same expression with the extension's own time buckets, which remember their last results. Null if it has none.
Node* with_quick_buckets(Node* expression);

// If the expression is a time bucket of a plan's column, the length of the spans that it is made of. Otherwise 0.
int64 span_of_bucket(Node* expression);

}  // namespace rollup::analyze
