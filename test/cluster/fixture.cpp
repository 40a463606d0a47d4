#include "cluster/fixture.h"

#include "support/oracle.h"

namespace rollup::test {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

ClusterTest::ClusterTest(const Settings& settings) : cluster(settings), db(cluster.connect()) {
    // A wait that never ends should fail its test, not hang the suite.
    db.exec("ALTER ROLE postgres SET statement_timeout = '2min'; SET statement_timeout = '2min'");
    set_up_database(db);
}

void ClusterTest::TearDown() {
    EXPECT_EQ(cluster.crashed_processes(), expected_crashes);
    if (!HasFailure()) return;
    constexpr size_t most_shown = 4000;
    const std::string log = cluster.log();
    std::printf("The end of the server's log:\n%s\n",
                log.substr(log.size() - std::min(log.size(), most_shown)).c_str());
}

void ClusterTest::set_up_database(Connection& connection) {
    connection.exec(R"(
        CREATE EXTENSION rollup;
        CREATE TABLE usage (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, customer int, units int);
        INSERT INTO usage (customer, units) SELECT n % 10, n FROM generate_series(1, 100) n)");
}

void ClusterTest::restart_with(const Settings& settings) {
    cluster.configure(settings);
    cluster.restart();
    db = cluster.connect();
}

void ClusterTest::create(const std::string& name, const std::string& policy, const std::string& query) {
    db.exec("SELECT rollup.create('" + name + "', " + quote_literal(query) + ", '" + policy + "')");
}

std::string ClusterTest::status(const std::string& name, const std::string& columns) {
    return db.value("SELECT " + columns + " FROM rollup.status WHERE name = '" + name + "'::regclass");
}

AssertionResult ClusterTest::is_right(const std::string& relation, const std::string& query) {
    const std::string found = difference(db, relation, query);
    return found.empty() ? AssertionSuccess() : AssertionFailure() << found;
}

AssertionResult ClusterTest::becomes_right(const std::string& relation, const std::string& query) {
    return eventually([&] { return is_right(relation, query); }) ? AssertionSuccess() : is_right(relation, query);
}

AssertionResult ClusterTest::becomes(const std::string& sql, const std::string& expected) {
    std::string last;
    if (eventually([&] { return (last = db.value(sql)) == expected; })) return AssertionSuccess();
    return AssertionFailure() << "it still returns \"" << last << '"';
}

void ClusterTest::let_the_worker_pass() {
    const std::string query = "SELECT count(*) FROM ticks";
    db.exec("CREATE TABLE ticks (n int)");
    create("tick_count", "eager", query);
    for (int round = 0; round < 2; ++round) {
        db.exec("INSERT INTO ticks VALUES (1)");
        EXPECT_TRUE(becomes_right("tick_count", query));
    }
    db.exec("SELECT rollup.drop('tick_count'); DROP TABLE ticks");
}

}  // namespace rollup::test
