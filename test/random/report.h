#pragma once

#include "random/runner.h"

namespace rollup::test {

/// A script for psql, to run in an empty database, that repeats what the case did. Its comments say what went wrong.
std::string reproduction(const Case& test, const Outcome& outcome, bool sketches);

}  // namespace rollup::test
