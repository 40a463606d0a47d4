// The aggregates that a large group can answer without reading its rows: percentiles, the mode, and tdigest's
// estimates.
#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

// Whether the call is answered from a digest, and so may differ a little from the query's own result.
bool is_estimate(const Aggref* call);

// Gives a recomputed part of the stage an annex, if there is one for its call. Calls on the same values share one.
// Returns how the measure is then kept, or else nothing. The call is bound, and its direct arguments read the keys.
std::optional<std::string> add_annex(Builder& builder, core::Aggregate& stage, core::Part& part, const Aggref* call,
                                     const core::Call& described);

}  // namespace rollup::analyze
