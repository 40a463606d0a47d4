// Finds the stored rows for many keys at once. In the order in which they come, nearly every page that a search reads
// misses the processor's caches. So the index is searched in its own order, and the table is then read in its.
#pragma once

#include "engine/open_table.h"

namespace rollup::engine {

// `stored` is null for a key that has no row. Both last for the call.
using Found = std::function<void(RowView probe, const RowView* stored, ItemPointer tid)>;

// The key must be unique. `key_sources` says where the probes have each of its columns.
void look_up_all(OpenTable& table, const pg::Rows& probes, const std::vector<int>& key_sources, const Found& found);

}  // namespace rollup::engine
