// What the parts of a pruned plan that are run again leave of its worth.
#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

// Throws if they read all rows of all sources. The query itself does that with less effort, and stores nothing.
void require_some_work_spared(const Builder& builder);

// Why one of them is run at each refresh, or empty.
std::string why_always_rerun(const Builder& builder);

}  // namespace rollup::analyze
