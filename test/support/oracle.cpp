#include "support/oracle.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iterator>

#include <fmt/core.h>

namespace rollup::test {
namespace {

constexpr unsigned float4_oid = 700;
constexpr unsigned float8_oid = 701;

bool close(const Cell& a, const Cell& b, unsigned type) {
    if (a == b) return true;
    if (!a || !b || (type != float4_oid && type != float8_oid)) return false;
    const double x = std::strtod(a->c_str(), nullptr);
    const double y = std::strtod(b->c_str(), nullptr);
    if (!std::isfinite(x) || !std::isfinite(y)) return false;
    // The floor of 1 is for results that cancel to about zero, such as the covariance of unrelated values.
    return std::abs(x - y) <= (type == float4_oid ? 1e-4 : 1e-9) * std::max({std::abs(x), std::abs(y), 1.0});
}

bool close(const Row& a, const Row& b, const std::vector<Column>& columns) {
    for (size_t i = 0; i < columns.size(); ++i) {
        if (!close(a[i], b[i], columns[i].type)) return false;
    }
    return true;
}

std::vector<Row> without(const std::vector<Row>& sorted, const std::vector<Row>& sorted_others) {
    std::vector<Row> rest;
    std::set_difference(sorted.begin(), sorted.end(), sorted_others.begin(), sorted_others.end(),
                        std::back_inserter(rest));
    return rest;
}

/// Removes the rows that have a partner on the other side: first the exact ones, then those within rounding.
void cancel(std::vector<Row>& extra, std::vector<Row>& missing, const std::vector<Column>& columns) {
    std::sort(extra.begin(), extra.end());
    std::sort(missing.begin(), missing.end());
    const std::vector<Row> unmatched = without(extra, missing);
    missing = without(missing, extra);
    extra.clear();
    for (const Row& row : unmatched) {
        const auto partner =
            std::find_if(missing.begin(), missing.end(), [&](const Row& other) { return close(row, other, columns); });
        if (partner == missing.end()) {
            extra.push_back(row);
        } else {
            missing.erase(partner);
        }
    }
}

std::string describe(const std::vector<Column>& columns) {
    std::string text;
    for (const Column& column : columns) text += fmt::format(" {} (type {})", column.name, column.type);
    return text;
}

std::string describe(const std::vector<Row>& rows, const std::string& owner) {
    constexpr size_t most_shown = 5;
    if (rows.empty()) return "";
    std::string text = fmt::format("{} row(s) only in {}:\n", rows.size(), owner);
    for (size_t i = 0; i < std::min(rows.size(), most_shown); ++i) text += "  " + to_string(rows[i]) + "\n";
    return text;
}

/// The line break ends a comment that the query may end in.
std::string enclosed(const std::string& query) { return "SELECT * FROM (" + query + "\n) expected"; }

}  // namespace

std::string difference(Connection& connection, const std::string& relation, const std::string& query,
                       Comparison comparison) {
    const std::string columns = column_difference(connection, relation, query);
    return columns.empty() ? row_difference(connection, relation, query, comparison) : columns;
}

std::string column_difference(Connection& connection, const std::string& relation, const std::string& query) {
    const std::vector<Column> got = connection.exec("SELECT * FROM " + relation + " LIMIT 0").columns;
    const std::vector<Column> expected = connection.exec(enclosed(query) + " LIMIT 0").columns;
    if (got == expected) return "";
    return fmt::format("{} has the columns{}\nthe query has{}\n", relation, describe(got), describe(expected));
}

std::string row_difference(Connection& connection, const std::string& relation, const std::string& query,
                           Comparison comparison) {
    const std::string got = "SELECT * FROM " + relation;
    const std::string expected = enclosed(query);
    constexpr const char* both = "SELECT *, true FROM ({}) a UNION ALL SELECT *, false FROM ({}) b";
    Result result =
        connection.exec(comparison == Comparison::by_text
                            ? fmt::format(both, got, expected)
                            : fmt::format(both, got + " EXCEPT ALL " + expected, expected + " EXCEPT ALL " + got));
    result.columns.pop_back();
    std::vector<Row> extra;
    std::vector<Row> missing;
    for (const Row& row : result.rows) (row.back() == "t" ? extra : missing).emplace_back(row.begin(), row.end() - 1);
    cancel(extra, missing, result.columns);
    return describe(extra, relation) + describe(missing, "the query");
}

std::string result_difference(Result got, const std::string& got_name, Result expected,
                              const std::string& expected_name) {
    cancel(got.rows, expected.rows, got.columns);
    return describe(got.rows, got_name) + describe(expected.rows, expected_name);
}

}  // namespace rollup::test
