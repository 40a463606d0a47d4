// Drops what Citus has of a rollup. See catalog/nodes.h.
#pragma once

#include "catalog/definition.h"

namespace rollup::citus {

void prepare_drop(const catalog::Definition& rollup);
void drop_shared(const std::vector<catalog::Definition>& rollups, DropBehavior behavior);

// In a worker, outside a transaction: drops what a user's cascade had to leave. Returns whether all of it has gone.
bool drop_leftovers();

}  // namespace rollup::citus
