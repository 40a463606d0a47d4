#pragma once

#include <array>

#include "support/connection.h"

namespace rollup::test::bench {

/// Creates and fills the eight tables. At scale 1 they have 6 million line items.
void load_tpch(Connection& db, double scale);

/// With the specification's parameters for validation. A LIMIT's order has more keys, so that it has no ties.
extern const std::array<const char*, 22> tpch_queries;

}  // namespace rollup::test::bench
