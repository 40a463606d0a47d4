// Rollups of Citus tables while the cluster comes into being, changes and fails.

#include "cluster/citus_fixture.h"

namespace rollup::test {
namespace {

class CitusChanges : public CitusTest {
protected:
    /// Seals one customer and deletes the source rows, so that only the rollup has them.
    void seal_only_copy() {
        db->exec("SELECT rollup.seal('daily', 'customer = 3')");
        sealed_ = db->value("SELECT * FROM daily WHERE customer = 3 ORDER BY day");
        ASSERT_NE(sealed_, "");
        db->exec("DELETE FROM usage WHERE customer = 3");
        queries.erase("daily");
    }

    void expect_seal_holds() {
        for (const std::string relation : {"daily_live", "daily"}) {
            EXPECT_EQ(db->value("SELECT * FROM " + relation + " WHERE customer = 3 ORDER BY day"), sealed_);
            EXPECT_EQ(db->value("SELECT sum(calls) FROM " + relation + " WHERE customer <> 3"),
                      db->value("SELECT count(*) FROM usage WHERE customer <> 3"));
            refresh("daily");
        }
    }

    void write_and_expect_all() {
        write();
        expect_seal_holds();
        expect_all_right();
    }

private:
    std::string sealed_;
};

TEST_F(CitusChanges, RollupsAndSealsComeAlongFromOneServer) {
    queries["stacked"] = "SELECT customer, max(sum) FROM joined GROUP BY 1";
    create_all();
    db->exec("GRANT SELECT ON daily TO PUBLIC; CREATE INDEX ON daily (day); CREATE VIEW report AS TABLE daily_live");
    seal_only_copy();
    distribute();
    queries.erase("stacked");
    write_and_expect_all();
    refresh("stacked");
    EXPECT_EQ(db->value("SELECT count(*), count(DISTINCT name) FROM rollup.shards"), "20|5");
    EXPECT_EQ(db->value("SELECT count(*) FROM report"), db->value("SELECT count(*) FROM daily"));
    write();
    expect_all_right("delta");
}

TEST_F(CitusChanges, ATransactionCanDistributeAndRefresh) {
    create_all();
    cluster->form(*db, 2);
    db->exec("SELECT create_reference_table('customers')");
    db->exec("BEGIN; SELECT create_distributed_table('usage', 'customer')");
    for (const auto& [name, query] : queries) refresh(name);
    db->exec("COMMIT");
    write();
    expect_all_right();
    EXPECT_EQ(db->value("SELECT DISTINCT strategy FROM rollup.status"), "delta");
}

TEST_F(CitusChanges, SpreadingGivesWayToAReaderThatRefreshes) {
    queries = {{"daily", queries["daily"]}};
    create_all();
    distribute();
    Connection spreader = cluster->node(0).connect();
    db->exec("SET deadlock_timeout = '2s'; BEGIN; LOCK daily IN ACCESS SHARE MODE");
    spreader.exec("SET deadlock_timeout = '1h'");
    spreader.send("SELECT rollup.refresh('daily')");
    ASSERT_TRUE(becomes("SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'daily'::regclass", "1"));
    refresh("daily");
    db->exec("COMMIT");
    spreader.finish();
    expect_all_right();
    EXPECT_EQ(db->value("SELECT count(*) FROM rollup.shards"), "4");
}

TEST_F(CitusChanges, WhatWouldReplaceATableNamesTheRollup) {
    db->exec("SELECT rollup.create('at_once', 'SELECT count(*) FROM usage', 'on_commit')");
    cluster->form(*db, 2);
    EXPECT_REFUSED("SELECT create_distributed_table('usage', 'customer')", "rollup \"at_once\" cannot have");
    EXPECT_REFUSED("SELECT citus_add_local_table_to_metadata('usage')", "public.at_once");
    db->exec("SELECT rollup.drop('at_once')");
    db->exec("SELECT create_distributed_table('usage', 'customer')");
    db->exec("CREATE TABLE other (customer int); SELECT create_distributed_table('other', 'customer')");
    create("daily");
    for (const std::string call : {"undistribute_table('usage')", "undistribute_table('daily')",
                                   "alter_distributed_table('usage', shard_count => 2)",
                                   "alter_distributed_table('other', shard_count => 2, cascade_to_colocated => true)",
                                   "update_distributed_table_colocation('usage', 'none')"})
        EXPECT_REFUSED("SELECT " + call, "public.daily");
}

TEST_F(CitusChanges, OnlyMovedShardsAreRebuilt) {
    distribute(1);
    create_all();
    seal_only_copy();
    db->exec("SELECT citus_add_node(" + cluster->address(2) + ")");
    db->exec(
        "SELECT rebalance_table_shards(shard_transfer_mode => 'force_logical', rebalance_strategy => "
        "'by_shard_count')");
    write_and_expect_all();
    const std::string rebuilds =
        "SELECT count(*) FROM rollup.history WHERE method = 'full' AND name IN (SELECT name FROM rollup.status) AND "
        "started_at > "
        "(SELECT min(started_at) FROM rollup.history h WHERE h.name = history.name)";
    EXPECT_EQ(cluster->node(1).connect().value(rebuilds), "0");

    db->exec("SELECT citus_drain_node(" + cluster->address(1) + ", 'block_writes')");
    write_and_expect_all();
    db->exec("SELECT isolate_tenant_to_new_shard('usage', 3, 'CASCADE', 'block_writes')");
    write_and_expect_all();
    db->exec(
        "SELECT citus_split_shard_by_split_points(get_shard_id_for_distribution_column('usage', 1), "
        "ARRAY[hashint4(1)::text],"
        " array_fill(max(nodeid), '{2}'), 'force_logical') FROM pg_dist_node");
    write_and_expect_all();
    write();
    expect_all_right("delta");
    EXPECT_EQ(db->value("SELECT count(*) FROM rollup.shards WHERE name = 'daily'::regclass"), "7");
}

TEST_F(CitusChanges, ARefreshAtTheWorstMomentDoesNotStallASplit) {
    db->exec("ALTER TABLE usage ADD id serial, ADD PRIMARY KEY (customer, id), REPLICA IDENTITY DEFAULT");
    distribute(1);
    queries = {{"daily", queries["daily"]},
               {"lists", "SELECT customer, json_build_array(sum(units)) AS list FROM usage GROUP BY 1"}};
    create_all();
    db->exec("UPDATE usage SET units = units + 1");
    const auto waits_for = [&](const std::string& lock) {
        Connection watcher = cluster->node(1).connect();
        return eventually([&] {
            return watcher.number("SELECT count(*) FROM pg_locks WHERE NOT granted AND locktype = '" + lock + "'") > 0;
        });
    };

    // The first transaction holds up the slot, and the second the ALTER TABLE with which Citus sets the identity.
    Connection before_slot = cluster->node(1).connect();
    Connection after_slot = cluster->node(1).connect();
    Connection splitter = cluster->node(0).connect();
    before_slot.exec("BEGIN; SELECT pg_current_xact_id()");
    splitter.exec("SET statement_timeout = '60s'");
    splitter.send("SELECT isolate_tenant_to_new_shard('usage', 3, 'CASCADE', 'force_logical')");
    ASSERT_TRUE(waits_for("transactionid"));
    const std::string children = after_slot.value(
        "SELECT string_agg(tablename, ', ') FROM pg_publication_tables WHERE tablename LIKE 'daily%' AND "
        "tablename NOT IN (SELECT 'daily_' || shardid FROM pg_dist_shard)");
    after_slot.exec("BEGIN; LOCK " + children + " IN ACCESS SHARE MODE");
    before_slot.exec("COMMIT");
    ASSERT_TRUE(waits_for("relation"));
    EXPECT_EQ(refresh("daily"), "delta");
    EXPECT_REFUSED("SELECT rollup.refresh('lists')", "cannot compare its column \"list\" of type json");
    after_slot.exec("COMMIT");
    splitter.finish();

    refresh("lists");
    EXPECT_EQ(db->value("SELECT sum((list ->> 0)::int) FROM lists"), db->value("SELECT sum(units) FROM usage"));
    queries.erase("lists");
    expect_all_right();
}

TEST_F(CitusChanges, WhileANodeIsDownNothingClaimsToBeFresh) {
    distribute();
    create_all("eager");
    const std::string customer = db->value(
        "SELECT min(n) FROM generate_series(0, 19) n, pg_dist_shard_placement WHERE shardid = "
        "get_shard_id_for_distribution_column('usage', n)"
        " AND (nodename, nodeport) = (" +
        cluster->address(1) + ")");
    cluster->node(2).crash();
    db->exec("INSERT INTO usage VALUES (" + customer + ", '2030-01-01', 1)");
    EXPECT_TRUE(becomes("SELECT calls FROM daily WHERE day = '2030-01-01' AND customer = " + customer, "1"));
    EXPECT_EQ(db->value("SELECT DISTINCT (node_name, node_port) = (" + cluster->address(2) +
                        ") FROM rollup.shards WHERE state = 'unreachable'"),
              "t");
    EXPECT_EQ(db->value("SELECT DISTINCT state, pending_changes IS NULL FROM rollup.status"), "failing|t");
    EXPECT_EQ(db->value("SELECT DISTINCT rollup.wait(name, '50 ms') FROM rollup.list()"), "f");
    for (const auto& [name, query] : queries) EXPECT_REFUSED("SELECT rollup.refresh('" + name + "')", "connection");
    cluster->bring_back(2);
    *db = cluster->node(0).connect();
    EXPECT_TRUE(becomes("SELECT DISTINCT state FROM rollup.status", "fresh"));
    for (const auto& [name, query] : queries) EXPECT_TRUE(is_right(name));
}

// A lock holds the refresh at the step, and then a node dies.
TEST_F(CitusChanges, ANodeMayDieAtEachStepOfARefresh) {
    distribute();
    queries = {{"daily", queries["daily"]}, {"overall", queries["overall"]}};
    create_all();
    const std::string copy = db->value("SELECT oid::regclass FROM pg_class WHERE relname LIKE 'r%\\_parts'");
    const std::string tokens = copy.substr(0, copy.rfind('_')) + "_tokens";
    const std::vector<std::pair<int, std::string>> steps{
        {2, "rollup.control"}, {0, tokens}, {0, "rollup.refreshes"}, {0, "after all steps"}};
    for (const auto& [place, table] : steps) {
        for (const int victim : {0, 1}) {
            SCOPED_TRACE(table + ", node " + std::to_string(victim));
            write();
            {
                Connection blocker = cluster->node(place).connect();
                const bool blocks = table != "after all steps";
                if (blocks) blocker.exec("BEGIN; LOCK " + table + " IN SHARE MODE");
                db->send("BEGIN; SELECT rollup.refresh('overall'); SELECT rollup.refresh('daily')");
                if (blocks) {
                    EXPECT_TRUE(
                        eventually([&] { return blocker.value("SELECT bool_or(NOT granted) FROM pg_locks") == "t"; }));
                } else {
                    db->finish();
                }
                cluster->node(victim).crash();
            }
            try {
                db->finish();
                db->exec("COMMIT");
            } catch (const SqlError& error) {
                EXPECT_NE(error.sqlstate(), "57014") << error.what();
            }
            cluster->bring_back(victim);
            *db = cluster->node(0).connect();
            expect_all_right();
        }
    }
}

TEST_F(CitusChanges, ANodeWithoutTheLibraryIsNamed) {
    distribute();
    create("daily");
    create("overall");
    cluster->node(2).configure({{"shared_preload_libraries", "citus"}});
    cluster->node(2).restart();
    for (const char* sql :
         {"TABLE daily_live", "TABLE overall_live", "SELECT rollup.refresh('daily')",
          "SELECT rollup.refresh('overall')", "SELECT rollup.create('x', 'SELECT count(*) FROM usage')"}) {
        *db = cluster->node(0).connect();
        EXPECT_REFUSED(sql, "the library is not preloaded");
    }
    EXPECT_EQ(db->value("SELECT count(*) FROM rollup.shards WHERE last_error LIKE '%not preloaded%'"), "4");
    EXPECT_REFUSED("SELECT * FROM rollup.shards_here('r1_', '9.9/1')", "and the coordinator 9.9/1");

    // Its triggers have gone on capturing.
    write();
    cluster->node(2).configure({{"shared_preload_libraries", "citus, rollup"}});
    cluster->node(2).restart();
    *db = cluster->node(0).connect();
    queries = {{"daily", queries["daily"]}, {"overall", queries["overall"]}};
    expect_all_right("delta");
}

TEST_F(CitusChanges, ADumpRestoresOnOneServer) {
    distribute();
    create_all();
    seal_only_copy();
    const Cluster alone;
    const std::string dump = alone.path("dump");
    alone.client("pg_dump",
                 {"--dbname", cluster->node(0).conninfo(), "--format=custom", "--extension=rollup", "--file", dump});
    alone.client("pg_restore", {"--dbname", alone.conninfo(), dump});
    *db = alone.connect();
    EXPECT_EQ(db->value("SELECT state FROM rollup.status WHERE name = 'daily'::regclass"), "failing");
    db->exec("SELECT rollup.refresh(name) FROM rollup.status");
    write();
    expect_seal_holds();
    expect_all_right("delta");
}

}  // namespace
}  // namespace rollup::test
