// A shard's rollup runs under the pinned settings. But a query that Citus runs has those of each node.
#pragma once

#include "catalog/definition.h"

namespace rollup::citus {

// Raises an error if Citus would run the query with another value for a pinned setting that it depends on.
void require_pinned_settings(const catalog::Definition& rollup);

}  // namespace rollup::citus
