// Finds the stored rows for many keys at once. In the order in which they come, nearly every page that a search reads
// misses the processor's caches. So the index is searched in its own order, and the table is then read in its.
#pragma once

#include "engine/open_table.h"

namespace rollup::engine {

// `stored` is null for a key that has no row. Both last for the call.
using Found = std::function<void(RowView probe, const RowView* stored, ItemPointer tid)>;

struct ProbedKey {
    const std::vector<int>& sources;  // where the probes have each of its columns
    bool is_unique;
};

void look_up_all(OpenTable& table, const pg::Rows& probes, const ProbedKey& key, const Found& found);

}  // namespace rollup::engine
