// Cases on a Citus cluster, with moves, splits and kills.
#pragma once

#include "random/options.h"

namespace rollup::test {

/// Prints each failure with its steps, and then the totals. Returns whether all cases passed.
bool run_on_citus(const Options& options);

}  // namespace rollup::test
