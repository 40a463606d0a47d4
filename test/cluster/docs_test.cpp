// Runs the SQL of the README and of every page in docs/ as a reader would, and checks the results that they show.
//
// A page's "sql" blocks run in order, in one session and a database of their own. A page that does not create the
// extension goes on from where the README's examples end. A "text" block holds what psql prints for the last statement
// before it: a table or an error. Where that waits for the worker, the SQL says "-- a moment later". A notice fails the
// page, unless the SQL says "-- with a notice". A block that calls pg_cron runs in pg_cron's database.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <regex>
#include <sstream>
#include <utility>

#include "cluster/fixture.h"
#include "support/citus_cluster.h"

namespace rollup::test {
namespace {

constexpr const char* citus_page = "docs/citus.md";

struct Example {
    std::string place;
    std::string sql;
    std::string shown;

    bool says(const char* words) const { return sql.find(words) != std::string::npos; }
};

std::filesystem::path tree() {
    const char* folder = std::getenv("ROLLUP_TEST_TREE");
    return folder == nullptr ? "." : folder;
}

std::vector<Example> read_examples(const std::string& page) {
    std::vector<Example> examples;
    std::ifstream file(tree() / page);
    std::string* block = nullptr;
    std::string line;
    for (int number = 1; std::getline(file, line); ++number) {
        if (line.ends_with("```sql")) {
            block = &examples.emplace_back(Example{page + ":" + std::to_string(number)}).sql;
        } else if (line == "```text" && !examples.empty()) {
            block = &examples.back().shown;
        } else if (line.starts_with("```") || line.ends_with("```")) {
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

void run_example(Connection& db, const Example& example) {
    SCOPED_TRACE(example.place);
    const std::string shown = without_layout(example.shown);
    if (example.says("-- a moment later")) {
        EXPECT_TRUE(eventually([&] { return printed_by(db, example.sql) == shown; }));
    }
    const std::string printed = printed_by(db, example.sql);
    if (shown.empty()) {
        ASSERT_FALSE(printed.starts_with("ERROR")) << printed;
    } else {
        ASSERT_EQ(printed, shown);
    }
    const std::vector<std::string> notices = db.take_notices();
    EXPECT_EQ(!notices.empty(), example.says("-- with a notice")) << ::testing::PrintToString(notices);
}

/// The README is listed even if it cannot be read, so that a run from the wrong place fails.
std::vector<std::string> pages_with_sql() {
    std::vector<std::string> pages{"README.md"};
    std::error_code ignored;
    for (const auto& file : std::filesystem::directory_iterator(tree() / "docs", ignored)) {
        const std::string page = "docs/" + file.path().filename().string();
        if (page.ends_with(".md") && page != citus_page && !read_examples(page).empty()) pages.push_back(page);
    }
    std::ranges::sort(pages);
    return pages;
}

std::string name_of(const std::string& page) {
    std::string name = std::filesystem::path(page).stem();
    std::ranges::replace(name, '-', '_');
    return name;
}

class Docs : public ::testing::TestWithParam<std::string> {
public:
    static void SetUpTestSuite() {
        cluster.emplace(Settings{{"wal_level", "logical"}, {"rollup.rewrite", "on"}});
        has_cron = cluster->connect().offers("pg_cron");
        if (!has_cron) return;
        cluster->configure({{"shared_preload_libraries", "rollup, pg_cron"}, {"cron.use_background_workers", "on"}});
        cluster->restart();
        cluster->connect().exec("CREATE EXTENSION pg_cron");
        // The manual's name for the reader's own database.
        cluster->connect().exec("CREATE DATABASE shop");
    }

    static void TearDownTestSuite() { cluster.reset(); }

protected:
    static inline std::optional<Cluster> cluster;
    static inline bool has_cron = false;
};

TEST_P(Docs, Run) {
    std::vector<Example> examples = read_examples(GetParam());
    ASSERT_FALSE(examples.empty()) << GetParam() << " has no SQL, or was not found: run the tests through scripts/test";
    if (!examples.front().says("CREATE EXTENSION rollup")) {
        const std::vector<Example> readme = read_examples("README.md");
        examples.insert(examples.begin(), readme.begin(), readme.end());
    }

    Connection cron_database = cluster->connect();
    cron_database.exec("CREATE DATABASE \"" + name_of(GetParam()) + '"');
    Connection db = cluster->connect(name_of(GetParam()));
    db.exec("SET statement_timeout = '2min'");
    std::string left_out;
    for (const Example& example : examples) {
        const bool calls_cron = example.says("cron.schedule");
        if (calls_cron && !has_cron) {
            left_out = example.place;
        } else {
            ASSERT_NO_FATAL_FAILURE(run_example(calls_cron ? cron_database : db, example));
        }
    }
    db.exec("SET rollup.rewrite = off");
    EXPECT_EQ(db.value("SELECT name, v.* FROM rollup.status, rollup.verify(name) v"), "");
    EXPECT_EQ(cluster->crashed_processes(), 0);
    if (!left_out.empty()) GTEST_SKIP() << left_out << " needs pg_cron";
}

TEST(CitusDocs, Run) {
    if (!CitusCluster::is_available()) GTEST_SKIP() << "citus is not installed";
    CitusCluster cluster(2);
    Connection db = cluster.node(0).connect();
    for (Example& example : read_examples(citus_page)) {
        int node = 0;
        for (const char* host : {"'coordinator', 5432", "'worker-1', 5432", "'worker-2', 5432"})
            example.sql = std::regex_replace(example.sql, std::regex(host), cluster.address(node++));
        ASSERT_NO_FATAL_FAILURE(run_example(db, example));
    }
    EXPECT_EQ(db.value("SELECT count(*) FROM rollup.shards"), "8");
}

INSTANTIATE_TEST_SUITE_P(, Docs, ::testing::ValuesIn(pages_with_sql()),
                         [](const auto& page) { return name_of(page.param); });

}  // namespace
}  // namespace rollup::test
