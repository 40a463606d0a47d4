// Cuts one level of a query in two: the part that each shard keeps, and the merge of those parts.
#pragma once

#include "citus/locality.h"

namespace rollup::citus {

// The name by which a merge reads the parts of all shards.
inline constexpr const char* parts_name = "_parts_";

// Their columns, from 0.
std::string part_column(size_t position);

// Returns the part, and turns `level` into the merge. Both are only fit for deparsing. It may throw Crossing.
Query* split(Query* level, const Locality& locality);

}  // namespace rollup::citus
