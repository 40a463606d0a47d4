#pragma once

#include "random/outcome.h"
#include "random/server.h"

namespace rollup::test {

/// Runs a case in the schema `public` of both databases, and empties them again.
Outcome run_case(const Server& server, const Case& test);

}  // namespace rollup::test
