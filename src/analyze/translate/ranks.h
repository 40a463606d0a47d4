#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

// Turns a rank under a constant bound into a top-N. The plan is complete, but not yet pruned.
void bound_ranks(Builder& builder);

}  // namespace rollup::analyze
