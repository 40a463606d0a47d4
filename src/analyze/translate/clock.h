#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

// If the operator compares a value of the row with an expression of the clock, adds a Clock above `rows` and returns a
// reference to its column. Otherwise null.
Node* compare_with_clock(Builder& builder, NodeId& rows, OpExpr* comparison);
bool compares_with_clock(Node* node);

}  // namespace rollup::analyze
