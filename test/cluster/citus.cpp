// The rows of a Citus table lie in its shards, where no trigger of ours sees them change. Citus is optional.

#include "cluster/fixture.h"

namespace rollup::test {
namespace {

class Citus : public ClusterTest {
protected:
    // The one server is the coordinator and holds the shards.
    void SetUp() override {
        if (!db.offers("citus")) {
            GTEST_SKIP() << "citus is not installed";
        }
        const std::string host = db.value("SHOW unix_socket_directories");
        restart_with({{"shared_preload_libraries", "citus,rollup"},
                      {"max_prepared_transactions", "20"},
                      {"citus.enable_statistics_collection", "off"},
                      {"citus.node_conninfo", "sslmode=disable"},
                      {"citus.local_hostname", host},
                      {"citus.shard_count", "2"}});
        const std::string node = "'" + host + "', current_setting('port')::int";
        db.exec("CREATE EXTENSION citus");
        db.exec("SELECT citus_set_coordinator_host(" + node + ")");
        db.exec("SELECT citus_set_node_property(" + node + ", 'shouldhaveshards', true)");
        db.exec("SET rollup.force_rewrite = on");
    }

    /// Writes, and expects every way of reading to follow with no refresh asked for.
    void expect_unwatched() {
        for (int round = 0; round < 2; round++) {
            const int before = std::stoi(db.value("SELECT count(id) FROM t"));
            db.exec("COPY t FROM PROGRAM 'echo 1,1' (FORMAT csv)");
            db.exec("INSERT INTO t VALUES (2, 2), (11, 3)");
            db.exec("SET rollup.rewrite = on");
            EXPECT_EQ(db.value("EXECUTE counted"), std::to_string(before + 3));
            db.exec("SET rollup.rewrite = off");
            EXPECT_TRUE(is_right("r_live", query));
            EXPECT_TRUE(becomes_right("r", query));
        }
        EXPECT_EQ(status("r", "strategy"), "full");
    }

    void create_rollup() {
        create("r", "1 second", query);
        db.exec("SET rollup.rewrite = on; PREPARE counted AS SELECT count(*) FROM t");
        db.exec("EXECUTE counted");
    }

    const std::string query = "SELECT k, count(*) FROM t GROUP BY 1";
};

struct Route {
    const char* name;
    const char* table;
    std::vector<const char*> handover;
};

class CitusRoutes : public Citus, public ::testing::WithParamInterface<Route> {};

TEST_P(CitusRoutes, BeforeTheRollup) {
    db.exec(GetParam().table);
    for (const char* statement : GetParam().handover) db.exec(statement);
    create_rollup();
    expect_unwatched();
}

TEST_P(CitusRoutes, AfterTheRollup) {
    db.exec(GetParam().table);
    create_rollup();
    // Citus refuses to distribute a table with triggers otherwise.
    db.exec("SET citus.enable_unsafe_triggers = on");
    for (const char* statement : GetParam().handover) db.exec(statement);
    expect_unwatched();
}

constexpr const char* plain_table = "CREATE TABLE t (id int, k int); INSERT INTO t VALUES (5, 5)";
constexpr const char* partitioned_table =
    "CREATE TABLE t (id int, k int) PARTITION BY RANGE (id); CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO "
    "(10);"
    "CREATE TABLE t2 PARTITION OF t DEFAULT; INSERT INTO t VALUES (5, 5)";

// Citus makes a new table for this, and cannot make the rollup's views again.
TEST_F(Citus, LocalTableMustPrecedeTheRollup) {
    const std::string handover = "SELECT citus_add_local_table_to_metadata('t')";
    db.exec(plain_table);
    create("r", "1 second", query);
    EXPECT_ANY_THROW(db.exec(handover));
    db.exec("INSERT INTO t VALUES (1, 1)");
    EXPECT_TRUE(becomes_right("r", query));

    db.exec("SELECT rollup.drop('r')");
    db.exec(handover);
    create_rollup();
    expect_unwatched();
}

INSTANTIATE_TEST_SUITE_P(
    Citus, CitusRoutes,
    ::testing::Values(Route{"distributed", plain_table, {"SELECT create_distributed_table('t', 'id')"}},
                      Route{"reference", plain_table, {"SELECT create_reference_table('t')"}},
                      Route{"partitioned", partitioned_table, {"SELECT create_distributed_table('t', 'id')"}},
                      Route{"attached",
                            plain_table,
                            {"CREATE TABLE p (LIKE t) PARTITION BY RANGE (id)",
                             "SELECT create_distributed_table('p', 'id')", "ALTER TABLE p ATTACH PARTITION t DEFAULT"}},
                      Route{"columnar",
                            plain_table,
                            {"CREATE EXTENSION IF NOT EXISTS citus_columnar",
                             "ALTER TABLE public.t SET ACCESS METHOD columnar"}}),
    [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace rollup::test
