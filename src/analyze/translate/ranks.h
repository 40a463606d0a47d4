#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

// Turns a rank under a constant bound into a top-N. The builder's plan is complete, and `pruned` is a pruned copy.
void bound_ranks(Builder& builder, const core::Plan& pruned);

}  // namespace rollup::analyze
