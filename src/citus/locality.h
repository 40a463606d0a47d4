// Whether each shard can work out its own rows of a query, from its own rows and the reference tables.
//
// A *key* is a column whose value tells the shard of its row: a distribution column, or one that is equal to it. An
// outer join may make a key NULL. It then still serves for joining, but not for grouping, since every shard may have
// rows of the NULL group. A key that is never NULL is *sure*.
#pragma once

#include "citus/distribution.h"

namespace rollup::citus {

// Thrown where rows of different shards would have to meet.
struct Crossing {
    std::string reason;
};

struct Locality {
    // If false, each shard has all rows: they come from reference tables, or belong to one key of an outer query.
    bool is_spread = false;
    std::map<int, bool> keys{};  // the output columns, from 1, and whether each is sure

    // The first step after FROM and WHERE that needs rows of several shards.
    enum Step { none, grouping, windows, distinct, limit };
    Step crossing = none;
    std::set<std::pair<int, int>> sure_inputs{};  // the sure keys before those steps, by range table entry and column
};

// The query has no views, and no Var that names a join. A crossing in its FROM, or in a subquery, is thrown.
Locality locality_of(Query* query, const Distribution& tables);

std::string describe(Locality::Step step);

}  // namespace rollup::citus
