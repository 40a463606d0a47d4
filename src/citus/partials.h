// An aggregate across shards, as values that each shard works out and an aggregate of those.
#pragma once

#include "pg/error.h"

namespace rollup::citus {

// Each takes an expression that the shards are to work out, and returns the column in which the coordinator finds it.
struct PartColumns {
    std::function<Node*(Node*)> key;
    std::function<Node*(Node*)> measure;
};

// The call's value, over those columns. `is_on_one_shard` says that it counts distinct values that no two parts share.
// Throws Crossing for an aggregate that needs all rows of a group in one place.
Node* merged_aggregate(const Aggref* call, bool is_on_one_shard, const PartColumns& columns);

}  // namespace rollup::citus
