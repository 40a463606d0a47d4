#pragma once

#include <chrono>

#include "random/runner.h"

namespace rollup::test {

struct Failure {
    Case test;
    Outcome outcome;
};

/// Looks for a smaller case that fails in the same way, for as long as that helps and time allows.
Failure shrink(const Server& server, Failure failure, std::chrono::seconds time_allowed);

}  // namespace rollup::test
