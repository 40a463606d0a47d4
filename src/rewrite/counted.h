// Aggregates that need the values themselves, and not their sums. A rollup has the values if they are keys, or if a
// stage counts them for a DISTINCT measure. Otherwise both functions return null.
#pragma once

#include "rewrite/keys.h"
#include "rewrite/stored_measures.h"

namespace rollup::rewrite {

// For an aggregate that ignores copies, and so does not care how many rows a group stands for.
Node* over_values(Keys& keys, Aggref* call, int stage);

// percentile_disc, percentile_cont or mode. `fractions` is its direct argument, if it has one, as translated.
Node* over_counted_values(Keys& keys, StoredMeasures& measures, Aggref* call, Node* fractions, int stage);

}  // namespace rollup::rewrite
