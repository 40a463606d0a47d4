// A sealed row is what its group was, so it never stands in for the query. Those groups are read from the source. A
// hidden stage goes on following them, unless they have aged or expired: then it lacks them.
#pragma once

#include "catalog/control.h"
#include "rewrite/groups.h"

namespace rollup::rewrite {

bool is_held_by_name(const catalog::Rollup& rollup, core::NodeId stage);

// Gives the groups a condition that holds for all such groups under the active snapshot, and maybe for more.
void keep_out_sealed(Groups& groups);

// Whether the control row stands for the seals that the use was planned with.
bool has_same_seals(const catalog::Rollup& rollup, const catalog::Control& control, const Use& use);

}  // namespace rollup::rewrite
