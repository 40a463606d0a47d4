#pragma once

#include "random/case.h"

namespace rollup::test {

/// How many queries ran with the planner rewrite on, and how many of them it answered from a rollup.
struct Share {
    uint64_t tried = 0;
    uint64_t rewritten = 0;

    Share& operator+=(const Share& other);
    std::string to_string() const;
};

/// Turns the rewrite on for any table, however small, and has it say what it does.
inline constexpr const char* rewrite_on =
    "SET rollup.rewrite = on; SET rollup.force_rewrite = on; SET rollup.explain_rewrite = on";

/// These say how a query's rows differ with the rewrite on, or that a rollup could not be read. Empty if all is well.
/// The session has the rewrite off before and after.
std::string report_difference(Connection& db, const std::string& report, Share& share);
/// The live view must be known to be right. It stands for the query, so that the oracle can allow for rounding.
std::string definition_difference(Connection& db, const std::string& name, const Rollup& rollup, Share& share);

}  // namespace rollup::test
