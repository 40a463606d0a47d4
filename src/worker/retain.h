// The worker's part in rollup.retain.
#pragma once

#include "catalog/definition.h"

namespace rollup::worker {

// Seals and expires the groups that are due, and notes for rollup.status what keeps it from that. Returns false if the
// rollup was busy. Call it outside a transaction.
bool retain(const catalog::Definition& rollup);

}  // namespace rollup::worker
