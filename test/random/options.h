#pragma once

#include <cstdint>

#include "random/feature_groups.h"
#include "random/text.h"

namespace rollup::test {

struct Options {
    /// Of the first case. The others take the numbers that follow.
    uint64_t seed = 0;
    /// If not zero, it ends the run in place of `seconds`.
    uint64_t cases = 0;
    uint64_t seconds = 35;
    uint64_t shrink_seconds = 20;
    std::string feature_list = default_features;
    Features features;
    std::string capture = "mixed";
    bool only_dashboards = false;
    bool on_citus = false;
    bool keep_going = false;
    bool verbose = false;
};

/// Throws std::invalid_argument, with the usage.
Options parse_options(const Strings& arguments);

}  // namespace rollup::test
