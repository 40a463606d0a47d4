#pragma once

#include <optional>

#include "random/case.h"

namespace rollup::test {

/// A rollup whose query differs from the original's in one column, table, constant or function, if one can be found.
/// Whatever the extension caches or shares under too short a key, it mixes up between such two.
std::optional<Rollup> sibling_of(Dice& dice, const Schema& schema, const Rollup& original, const std::string& name);

}  // namespace rollup::test
