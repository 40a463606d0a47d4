#pragma once

#include "random/checks.h"

namespace rollup::test {

/// Ends a case. Expires some groups of each rollup, runs the last writes again, and judges the groups that are left.
/// The twin takes no part. Throws Stop.
void expire_and_write_again(const Case& test, Sessions& sessions, Checks& checks);

}  // namespace rollup::test
