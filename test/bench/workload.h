#pragma once

#include <string>

#include "support/connection.h"

namespace rollup::test::bench {

inline constexpr const char* additive_query =
    "SELECT customer, date_trunc('day', at) AS day, count(*) AS calls, sum(units) AS units FROM usage GROUP BY 1, 2";
inline constexpr const char* non_additive_query =
    "SELECT date_trunc('day', at) AS day, count(DISTINCT customer) AS active, max(units) AS largest, "
    "avg(units) AS average FROM usage GROUP BY 1";
inline constexpr const char* star_query =
    "SELECT c.region, date_trunc('day', u.at) AS day, count(*) AS calls, sum(u.units) AS units "
    "FROM usage u JOIN customers c ON c.id = u.customer GROUP BY 1, 2";

/// For pgbench. The rows fall into ten groups, so writers that update a summary themselves will meet.
inline constexpr const char* one_row_script =
    "\\set customer random(0, 9)\n"
    "INSERT INTO usage (customer, at, units) VALUES (:customer, now(), 2.5)";

/// API calls of 1,000 customers, numbered from 1 in time order. The first `rows` of them span 100 days.
struct Workload {
    long long rows;

    /// A query for the calls with those numbers.
    std::string calls_between(long long first, long long last) const;
    /// Makes the tables `customers` and `usage`, with that many calls.
    void load(Connection& db, long long count) const;
    /// An expression for the time of the call whose number the SQL gives. No two calls share one.
    std::string time_of(const std::string& number) const;

    // These do the costly part at once, and return the statement that is left to time.

    /// The batch of that number among those of `count` calls that follow the loaded ones.
    std::string prepare_append(Connection& db, int batch, long long count) const;
    /// The same rows, from a file in the server's data folder.
    std::string prepare_copy(Connection& db, int batch, long long count) const;
    /// Updates `count` calls that are spread evenly over the 100 days. Each batch has other ones.
    std::string prepare_update(Connection& db, int batch, long long count, const std::string& assignments) const;
};

/// Makes `usage` a partitioned table. The loaded calls are one partition, and later ones go to another.
void partition_usage(Connection& db);

/// Keeps the table `summary` equal to `additive_query` as one would by hand, with triggers for each statement.
void write_triggers_by_hand(Connection& db);

}  // namespace rollup::test::bench
