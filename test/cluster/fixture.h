#pragma once

#include <string>

#include <gtest/gtest.h>

#include "support/cluster.h"
#include "support/eventually.h"

namespace rollup::test {

inline constexpr const char* totals_query =
    "SELECT customer, count(*) AS calls, sum(units) AS units FROM usage GROUP BY customer";
inline constexpr const char* one_write = "INSERT INTO usage (customer, units) VALUES (1, 5)";

/// Gives each test a server of its own, with the extension and a table `usage` of 100 rows.
class ClusterTest : public ::testing::Test {
protected:
    explicit ClusterTest(const Settings& settings = {});
    void TearDown() override;

    static void set_up_database(Connection& connection);
    void restart_with(const Settings& settings);
    void create(const std::string& name, const std::string& policy, const std::string& query = totals_query);
    /// Expressions over the rollup's row in rollup.status.
    std::string status(const std::string& name, const std::string& columns);

    ::testing::AssertionResult is_right(const std::string& relation, const std::string& query = totals_query);
    ::testing::AssertionResult becomes_right(const std::string& relation, const std::string& query = totals_query);
    /// Waits for the SQL to return the expected text.
    ::testing::AssertionResult becomes(const std::string& sql, const std::string& expected);
    /// Has the worker go round twice, so that whatever it has not done by then it has chosen not to do.
    void let_the_worker_pass();

    Cluster cluster;
    Connection db;
    int expected_crashes = 0;
};

}  // namespace rollup::test
