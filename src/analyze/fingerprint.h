#pragma once

#include "analyze/analysis.h"

namespace rollup::analyze {

// Differs between two analyses if rows that were stored under one may be wrong under the other.
int64 fingerprint(const Analysis& analysis);

// The same as version 0.1 computed it, to tell whether the rows that it stored are still right.
int64 fingerprint_0_1(const Query* query);

}  // namespace rollup::analyze
