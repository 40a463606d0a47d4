// A sealed row keeps the value that its group had when it was sealed, so it cannot answer a query. Sealed groups are
// read from the source instead. A hidden stage still keeps them current, unless they have aged or expired and so were
// deleted from it.
#pragma once

#include "catalog/control.h"
#include "rewrite/groups.h"

namespace rollup::rewrite {

bool is_held_by_name(const catalog::Rollup& rollup, core::NodeId stage);

// Sets Groups::sealed to a condition that holds for all groups that must be read from the source, under the active
// snapshot. It may hold for more.
void keep_out_sealed(Groups& groups);

// Whether the control row stands for the seals that the use was planned with.
bool has_same_seals(const catalog::Rollup& rollup, const catalog::Control& control, const Use& use);

}  // namespace rollup::rewrite
