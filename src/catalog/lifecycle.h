// Makes, mends and removes the objects of a rollup.
#pragma once

#include "catalog/rollup.h"

namespace rollup::catalog {

// Makes an empty rollup that belongs to the current user, and starts capture. Returns NAME.
Oid create_rollup(Oid schema, const std::string& name, Query* query, Options options);

// Makes capture and the hidden tables what the query needs today, and asks for a rebuild.
void install(const Rollup& rollup, const std::string& reason);

void ensure_indexes(const StoredTable& table);
void ensure_indexes(const Rollup& rollup);

// Drops whatever is left of a rollup.
void drop_rollup(const Definition& rollup, DropBehavior behavior);

inline constexpr std::string_view live_suffix = "_live";

}  // namespace rollup::catalog
