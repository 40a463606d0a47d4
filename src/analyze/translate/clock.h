#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

// If the operator compares something of the row's with something of the clock's, adds a column for it above `rows` and
// returns that. Otherwise null.
Node* compare_with_clock(Builder& builder, NodeId& rows, OpExpr* comparison);
bool compares_with_clock(Node* node);

}  // namespace rollup::analyze
