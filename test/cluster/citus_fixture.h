#pragma once

#include <memory>

#include <gtest/gtest.h>

#include "support/citus_cluster.h"
#include "support/eventually.h"

namespace rollup::test {

#define EXPECT_REFUSED(sql, words) EXPECT_PRED_FORMAT2(::testing::IsSubstring, words, error_of(sql))

/// A coordinator with the extension and the local tables `usage` and `customers`, and servers that may join it. The
/// test is skipped without Citus.
class CitusTest : public ::testing::Test {
protected:
    explicit CitusTest(int workers = 2) : workers_(workers) {}
    void SetUp() override;
    void TearDown() override;

    /// Adds the first workers, and distributes both tables.
    void distribute(int workers = 2);
    /// `queries` has the name.
    void create(const std::string& name, const std::string& policy = "manual");
    void create_all(const std::string& policy = "manual");
    std::string refresh(const std::string& name);
    /// Inserts, updates and deletes in every shard, and changes the reference table.
    void write();
    /// Every live view is right. So is every table after a refresh, by this method if one is given.
    void expect_all_right(const std::string& method = "");
    std::string error_of(const std::string& sql);

    ::testing::AssertionResult is_right(const std::string& relation);
    ::testing::AssertionResult becomes(const std::string& sql, const std::string& expected);

    std::map<std::string, std::string> queries{
        {"daily", "SELECT customer, day, count(*) AS calls, sum(units) AS units FROM usage GROUP BY 1, 2"},
        {"joined", "SELECT customer, region, sum(units) FROM usage JOIN customers c ON c.id = customer GROUP BY 1, 2"},
        {"overall", "SELECT day, avg(units), count(DISTINCT units) AS sizes FROM usage GROUP BY 1"},
        {"regions", "SELECT region, count(*) FROM usage JOIN customers c ON c.id = customer GROUP BY 1"}};
    std::unique_ptr<CitusCluster> cluster;
    std::unique_ptr<Connection> db;

private:
    int workers_;
};

}  // namespace rollup::test
