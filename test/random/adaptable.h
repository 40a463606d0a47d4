#pragma once

#include "random/schema.h"

namespace rollup::test {

/// The view that DDL replaces. It has two integer columns, `p` and `q`.
inline constexpr const char* view_name = "shown";

std::string define_view(Dice& dice, const Table& table);

/// A short query that is valid whichever types the retypable columns have, and whatever the view reads.
std::string adaptable_query(Dice& dice, const Schema& schema);

}  // namespace rollup::test
