// The input rows of some groups or partitions, asked for in a way that an index or partition pruning can serve.
#pragma once

#include "core/evaluation.h"

namespace rollup::core {

struct Partitioning {
    NodeId input;
    const Columns& keys;
    std::vector<Bucket> buckets;
    std::string
        // An ORDER BY with a limit that an index serves, if a partition's other rows may be left out.
        leading{};
    std::string leading_among{};  // if not empty, a condition for the rows that this limit counts
};

struct Reread {
    std::string query;
    bool reusable;
};

// A query for the distinct keys among some rows.
std::string distinct_keys(const Columns& keys, const std::string& rows);

// A query for the changes that fall in the stage's groups or partitions that the reader wants.
std::string wanted_changes(const Evaluation& run, NodeId stage, const Changes& changes);

// A query for the rows that match() found, under their own names.
std::string matched_rows(const NamedRows& matched, const Columns& columns);

// `touched` is a query for distinct keys. Returns nothing if it has no rows.
std::optional<Reread> reread(Evaluation& run, NodeId self, Partitioning by, const std::string& touched);

}  // namespace rollup::core
