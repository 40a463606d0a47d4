// Queries over the distributed tables a and b, and the reference table r. Each has the columns t, g and v, and a and b
// are distributed by t.
#pragma once

#include <string>

#include "random/dice.h"

namespace rollup::test {

/// It has one right answer, and its first column is an integer key named k. Many such queries cross shards somewhere.
std::string sharded_query(Dice& dice);

}  // namespace rollup::test
