// What a source's indexes promise, and which of them a recompute would want.
#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

// Sets of attributes that no two rows of the source share, and that are never NULL.
std::vector<std::vector<int>> unique_keys(const pg::OpenRelation& table, bool with_children);

// Whether an index holds the source's column, or its table is partitioned by it.
bool is_indexed(const Builder::Origin& column, bool must_lead);

// How the rows of some groups are found again, in words, with the index to create if none serves.
struct Advice {
    std::string words{};
    std::vector<WantedIndex> indexes{};
};
Advice reread_advice(const Builder& builder, NodeId input, const Columns& keys,
                     const std::vector<core::Bucket>& buckets);

// The same for the first rows of a partition in some order. Nothing unless the input reads one table, and the keys and
// the order are all columns of it.
std::optional<Advice> order_advice(const Builder& builder, NodeId input, const Columns& keys,
                                   const std::vector<core::SortKey>& order);

}  // namespace rollup::analyze
