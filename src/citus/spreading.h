// Takes a rollup to the nodes, and back. See catalog/nodes.h.
#pragma once

#include "catalog/definition.h"

namespace rollup::citus {

// Raises an error for an option that cannot work across nodes.
void require_spreadable(const catalog::Options& options, const std::string& name);

// For a rollup that has just got its query from a user. If it cannot be spread, the user is told why.
void spread(Oid table);

void settle(Oid table);
void recall(const catalog::Definition& rollup);
void follow(const catalog::Definition& rollup);

}  // namespace rollup::citus
