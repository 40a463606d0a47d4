// Cases for the planner rewrite alone: dense rows around the jumps of some zones, one rollup of them, and reports as
// dashboards write them.
#pragma once

#include "random/rewriting.h"
#include "random/server.h"

namespace rollup::test {

/// Empty if every report is right, and else the difference and a script that shows it.
std::string run_dashboard(const Server& server, uint64_t seed, Share& share);

}  // namespace rollup::test
