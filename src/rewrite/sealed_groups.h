// A sealed row is what its group was, so it never stands in for the query. Those groups are read from the source.
#pragma once

#include "rewrite/groups.h"

namespace rollup::rewrite {

// Only if NAME holds the groups. A hidden stage goes on following the sealed ones.
bool can_be_sealed(const catalog::Rollup& rollup);

// Gives the groups a condition that holds for all that are sealed under the active snapshot, and maybe for more.
void keep_out_sealed(Groups& groups);

}  // namespace rollup::rewrite
