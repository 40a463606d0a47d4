// What a source's indexes promise, and which of them a recompute would want.
#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

// Sets of attributes that no two rows of the source share, and that are never NULL.
std::vector<std::vector<int>> unique_keys(const pg::OpenRelation& table, bool with_children);

// Whether an index holds the source's column, or its table is partitioned by it.
bool is_indexed(const Builder::Origin& column, bool must_lead);

// How the rows of some groups are found again, in words, with the index to create if none serves.
std::string reread_advice(const Builder& builder, NodeId input, const Columns& keys,
                          const std::vector<core::Bucket>& buckets);

struct WantedIndex {
    Source source;
    std::string columns;  // as CREATE INDEX takes them, in parentheses
};

// The indexes that a line of rollup.explain asks for.
std::vector<WantedIndex> indexes_wanted_by(const Note& note, const Survey& survey);

}  // namespace rollup::analyze
