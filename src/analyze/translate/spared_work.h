// Checks whether a pruned plan is still worth having, given its parts that are run again.
#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

// Throws Unsupported if those parts read all rows of all sources. The query itself does that with less effort, and
// stores nothing.
void require_some_work_spared(const Builder& builder);

// Why some part is run again at every refresh, or empty.
std::string why_always_rerun(const Builder& builder);

}  // namespace rollup::analyze
