// Runs the README and the guides as a reader would, and checks the results that they show.
//
// A page's "sql" blocks run in order in one session. A "text" block holds what psql prints for the last statement
// before it: a table or an error. Where that waits for the worker, the SQL says "-- a moment later".

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <regex>
#include <sstream>
#include <utility>

#include "cluster/fixture.h"

namespace rollup::test {
namespace {

struct Example {
    int line = 0;
    std::string sql;
    std::string shown;
};

std::vector<Example> read_examples(const std::filesystem::path& page) {
    std::vector<Example> examples;
    std::ifstream file(page);
    std::string* block = nullptr;
    std::string line;
    for (int number = 1; std::getline(file, line); ++number) {
        if (line == "```sql") {
            block = &examples.emplace_back(Example{number}).sql;
        } else if (line == "```text" && !examples.empty()) {
            block = &examples.back().shown;
        } else if (line.starts_with("```")) {
            block = nullptr;
        } else if (block != nullptr) {
            *block += line + '\n';
        }
    }
    return examples;
}

/// Takes out the padding and the rule under the heading.
std::string without_layout(const std::string& text) {
    const std::regex padding(R"(^ +| +$| *(\|) *)");
    std::istringstream lines(text);
    std::string bare;
    for (std::string line; std::getline(lines, line);) {
        if (line.find_first_not_of("-+") != std::string::npos) bare += std::regex_replace(line, padding, "$1") + '\n';
    }
    return bare;
}

/// Sends one statement at a time, as psql does, so that each is a transaction of its own.
std::string printed_by(Connection& db, const std::string& sql) {
    const std::regex last_line(R"(;\s*(--.*)?$)");
    std::istringstream lines(sql);
    std::string statement;
    Result result;
    try {
        for (std::string line; std::getline(lines, line);) {
            statement += line + '\n';
            if (std::regex_search(line, last_line)) result = db.exec(std::exchange(statement, ""));
        }
    } catch (const SqlError& error) {
        return without_layout(error.what());
    }
    EXPECT_EQ(statement, "") << "it lacks a semicolon";

    Row heading;
    for (const Column& column : result.columns) heading.emplace_back(column.name);
    result.rows.insert(result.rows.begin(), heading);
    std::string table;
    for (const Row& row : result.rows) {
        for (const Cell& cell : row) table += (&cell == row.data() ? "" : "|") + cell.value_or("");
        table += '\n';
    }
    return without_layout(table);
}

void run_page(const std::string& page) {
    const char* tree = std::getenv("ROLLUP_TEST_TREE");
    ASSERT_NE(tree, nullptr) << "ROLLUP_TEST_TREE is not set: run the tests through scripts/test";
    const std::vector<Example> examples = read_examples(std::filesystem::path(tree) / page);
    ASSERT_FALSE(examples.empty()) << page << " has no SQL";

    const Cluster cluster;
    Connection db = cluster.connect();
    db.exec("SET statement_timeout = '2min'");
    for (const Example& example : examples) {
        SCOPED_TRACE(page + ":" + std::to_string(example.line));
        const std::string shown = without_layout(example.shown);
        if (example.sql.find("-- a moment later") != std::string::npos) {
            EXPECT_TRUE(eventually([&] { return printed_by(db, example.sql) == shown; }));
        }
        const std::string printed = printed_by(db, example.sql);
        if (shown.empty()) {
            ASSERT_FALSE(printed.starts_with("ERROR")) << printed;
        } else {
            ASSERT_EQ(printed, shown);
        }
    }
    for (const std::string& notice : db.take_notices()) ADD_FAILURE() << page << " does not show " << notice;
    EXPECT_EQ(db.value("SELECT name, v.* FROM rollup.status, rollup.verify(name) v"), "");
    EXPECT_EQ(cluster.crashed_processes(), 0);
}

TEST(Docs, TheFirstRollup) { run_page("README.md"); }

TEST(Docs, TheBillingGuide) { run_page("docs/guide-billing.md"); }

TEST(Docs, ThePipelineGuide) { run_page("docs/guide-pipeline.md"); }

}  // namespace
}  // namespace rollup::test
