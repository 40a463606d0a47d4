#pragma once

#include <string>

#include "support/connection.h"

namespace rollup::test {

enum class Comparison {
    /// Values must print alike. Floats may differ by rounding, since the order of a sum is not defined.
    by_text,
    /// Values must be equal, for results that may spell one value in several ways, such as the key 1.0 or 1.00.
    by_equality,
};

/// How a relation differs from a query, in columns or as a multiset of rows. Empty if it does not. One statement
/// reads both, so they share a snapshot at any isolation level.
std::string difference(Connection& connection, const std::string& relation, const std::string& query,
                       Comparison comparison = Comparison::by_text);

/// The two halves of `difference`, for callers that compare the same relation many times.
std::string column_difference(Connection& connection, const std::string& relation, const std::string& query);
std::string row_difference(Connection& connection, const std::string& relation, const std::string& query,
                           Comparison comparison);

/// How two results with the same columns differ as multisets of rows, for those that no one statement can read.
std::string result_difference(Result got, const std::string& got_name, Result expected,
                              const std::string& expected_name);

}  // namespace rollup::test
