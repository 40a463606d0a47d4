#include "cluster/citus_fixture.h"

namespace rollup::test {

void CitusTest::SetUp() {
    if (!CitusCluster::is_available()) GTEST_SKIP() << "citus is not installed";
    cluster = std::make_unique<CitusCluster>(workers_);
    db = std::make_unique<Connection>(cluster->node(0).connect());
    db->exec(R"(
        CREATE EXTENSION rollup;
        CREATE TABLE customers (id int PRIMARY KEY, region text);
        INSERT INTO customers SELECT n, 'r' || n % 3 FROM generate_series(0, 19) n;
        CREATE TABLE usage (customer int NOT NULL, day date DEFAULT '2025-03-01', units int DEFAULT 1);
        ALTER TABLE usage REPLICA IDENTITY FULL;
        INSERT INTO usage SELECT n % 20, date '2025-03-01' + n % 3, n % 7 FROM generate_series(1, 300) n)");
}

void CitusTest::TearDown() {
    if (!cluster) return;
    EXPECT_EQ(cluster->crashed_processes(), 0);
    for (int number = 0; HasFailure() && number <= cluster->workers(); ++number) {
        const std::string log = cluster->node(number).log();
        std::printf("The end of node %d's log:\n%s\n", number,
                    log.substr(log.size() - std::min<size_t>(log.size(), 1500)).c_str());
    }
}

void CitusTest::distribute(int workers) {
    cluster->form(*db, workers);
    db->exec("SELECT create_reference_table('customers')");
    db->exec("SELECT create_distributed_table('usage', 'customer')");
}

void CitusTest::create(const std::string& name, const std::string& policy) {
    db->exec("SELECT rollup.create('" + name + "', " + quote_literal(queries.at(name)) + ", '" + policy + "')");
}

void CitusTest::create_all(const std::string& policy) {
    for (const auto& [name, query] : queries) create(name, policy);
}

std::string CitusTest::refresh(const std::string& name) {
    return db->value("SELECT method FROM rollup.refresh('" + name + "')");
}

void CitusTest::write() {
    db->exec("INSERT INTO usage (customer, units) SELECT n % 20, n FROM generate_series(1, 40) n");
    db->exec(
        "BEGIN; UPDATE usage SET units = units + 1 WHERE units % 5 = 0; DELETE FROM usage WHERE units = 8; COMMIT");
    db->exec("UPDATE customers SET region = region || '!' WHERE id = 4");
}

void CitusTest::expect_all_right(const std::string& method) {
    for (const auto& [name, query] : queries) {
        EXPECT_TRUE(is_right(name + "_live"));
        const std::string used = refresh(name);
        EXPECT_EQ(used, method.empty() ? used : method) << name;
        EXPECT_TRUE(is_right(name));
        EXPECT_EQ(db->value("SELECT * FROM rollup.verify('" + name + "')"), "") << name;
    }
}

std::string CitusTest::error_of(const std::string& sql) {
    const auto error = db->error_of(sql);
    return error ? error->what() : "no error";
}

::testing::AssertionResult CitusTest::is_right(const std::string& relation) {
    const std::string found =
        difference_apart(*db, relation, *db, queries.at(relation.substr(0, relation.find("_live"))));
    return found.empty() ? ::testing::AssertionSuccess() : ::testing::AssertionFailure() << found;
}

::testing::AssertionResult CitusTest::becomes(const std::string& sql, const std::string& expected) {
    std::string last;
    if (eventually([&] { return (last = db->value(sql)) == expected; })) return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << "it still returns \"" << last << '"';
}

}  // namespace rollup::test
