// Which output columns of a query are keys, and which are fed by volatile functions or estimates.
#pragma once

#include "analyze/tracing.h"

namespace rollup::analyze {

// The output columns, counted from 0, that are not measures.
std::vector<int> key_columns(const Query* query);

// The output columns that a volatile function feeds, and whether one also decides which rows there are.
std::set<int> volatile_columns(const Query* query);
bool has_volatile_rows(const Query* query);

// The output columns that an estimate from a digest feeds.
std::set<int> estimated_columns(const Query* query);

// The keys' names and expressions in a form that is equal() for two queries just when their keys are the same.
List* key_signature(const Query* query);

}  // namespace rollup::analyze
