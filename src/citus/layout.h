// Where the rows of a rollup of Citus tables are kept. This needs no cluster.
#pragma once

#include "analyze/analysis.h"
#include "catalog/definition.h"
#include "citus/distribution.h"

namespace rollup::citus {

struct Layout {
    catalog::Spread spread = catalog::Spread::none;
    std::string reason{};  // why it is not sharded

    // The texts are for the safe search path. The columns of the part are named by part_column().
    std::string part{};                              // the query that each shard keeps, over the distributed tables
    std::string merge{};                             // the rollup's rows, over parts_name
    int key = 0;                                     // if it is sharded: the distribution column, from 0
    Oid anchor = InvalidOid;                         // one of the distributed tables
    core::Strategy strategy = core::Strategy::full;  // of the part
    std::vector<analyze::Note> notes{};              // for rollup.explain
};

Layout layout_of(const Query* query, const Distribution& tables);

// The merge, with a query that gives the parts.
std::string merge_over(const Layout& layout, const std::string& parts, bool as_fence);

}  // namespace rollup::citus
