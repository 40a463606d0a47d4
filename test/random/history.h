#pragma once

#include "random/writes.h"

namespace rollup::test {

/// Interleaves the steps of two sessions. The runner skips those that would have to wait for the other session, and
/// those whose rollup does not exist at the time.
std::vector<Step> generate_history(Dice& dice, const Case& test, Writes& writes, const Strings& captures,
                                   bool with_ddl);

}  // namespace rollup::test
