// Rollups of Citus tables on a cluster that stays as it is.

#include "cluster/citus_fixture.h"

namespace rollup::test {
namespace {

using Citus = CitusTest;

constexpr const char* hidden_on_all_nodes =
    "SELECT sum(result::int) FROM run_command_on_all_nodes($$SELECT count(*) FROM pg_class"
    " WHERE relnamespace = 'rollup_data'::regnamespace$$)";

TEST_F(Citus, EachKindIsKeptIncrementally) {
    distribute();
    create_all();
    write();
    EXPECT_EQ(db->value("SELECT state, pending_changes > 0, lag > '0' FROM rollup.status GROUP BY 1, 2, 3"),
              "pending|t|t");
    expect_all_right("delta");
    EXPECT_EQ(db->value("SELECT state, count(*) FROM rollup.shards GROUP BY 1"), "fresh|16");
    EXPECT_EQ(db->value("SELECT count(DISTINCT colocation_id), count(*) FROM citus_tables"
                        " WHERE table_name::text IN ('usage', 'daily', 'joined', 'overall')"),
              "1|3");
    EXPECT_PRED_FORMAT2(::testing::IsSubstring, "Task Count: 1\n",
                        db->value("EXPLAIN SELECT * FROM joined_live WHERE customer = 3"));
    EXPECT_EQ(cluster->node(1).connect().value("SELECT sum(calls) FROM daily_live"),
              db->value("SELECT count(*) FROM usage"));
    EXPECT_EQ(
        db->value("SELECT source, count(*) > 1 FROM rollup.drill('joined', '{\"customer\": 4}') GROUP BY 1 ORDER BY 2"),
        "customers|f\nusage|t");
    EXPECT_REFUSED("DELETE FROM daily", "directly");

    db->exec("SELECT rollup.drop(name) FROM rollup.status");
    EXPECT_EQ(db->value(hidden_on_all_nodes), "0");
    EXPECT_EQ(db->value("SELECT DISTINCT result FROM run_command_on_workers($$SELECT count(*) FROM pg_trigger WHERE "
                        "tgname LIKE 'rollup%'$$)"),
              "0");
}

TEST_F(Citus, OnlyTouchedPartsReachTheCoordinator) {
    distribute();
    create("overall");
    db->exec("INSERT INTO usage (customer, units) SELECT 3, 99 FROM generate_series(1, 1000)");
    db->take_notices();
    db->exec("SET client_min_messages = debug1; SELECT rollup.refresh('overall'); RESET client_min_messages");
    // One part, and each shard's last word.
    EXPECT_PRED_FORMAT2(::testing::IsSubstring, "sent 5 rows", ::testing::PrintToString(db->take_notices()));
    EXPECT_TRUE(is_right("overall"));
}

TEST_F(Citus, WritesArriveFromAnywhere) {
    distribute();
    create_all("eager");
    Connection worker = cluster->node(2).connect();
    const std::vector<std::function<void()>> writes{
        [&] { worker.exec("INSERT INTO usage (customer) SELECT generate_series(0, 19)"); },
        [&] { worker.copy_in("COPY usage FROM STDIN (FORMAT csv)", "1,2025-04-01,3\n2,2025-04-01,4\n"); },
        [&] { db->exec("INSERT INTO usage SELECT customer, day + 40, units FROM usage"); },
        [&] { db->exec("INSERT INTO usage SELECT units, day, customer FROM usage"); },
        [&] { write(); },
        [&] { db->exec("TRUNCATE usage"); }};
    for (const auto& change : writes) {
        change();
        for (const auto& [name, query] : queries) {
            EXPECT_EQ(db->value("SELECT rollup.wait('" + name + "')"), "t");
            EXPECT_TRUE(is_right(name));
        }
    }
    write();
    for (const auto& entry : queries) EXPECT_TRUE(eventually([&] { return is_right(entry.first); })) << entry.first;
}

TEST_F(Citus, ATransactionSeesItsOwnWrites) {
    distribute();
    create_all();
    for (const char* change : {"UPDATE customers SET region = 'x'", "UPDATE usage SET units = 2"}) {
        db->exec(std::string("BEGIN; ") + change);
        expect_all_right();
        db->exec("ROLLBACK");
        expect_all_right("none");
    }
}

TEST_F(Citus, WorkersAnswerQueriesFromTheirRollups) {
    distribute();
    create("daily");
    write();
    const std::string report = "SELECT day, sum(units) FROM usage GROUP BY 1 ORDER BY 1";
    const std::string expected = db->value(report);
    db->exec(
        "BEGIN; SET LOCAL citus.propagate_set_commands = local; SET LOCAL rollup.rewrite = on; SET LOCAL "
        "rollup.force_rewrite = on");
    EXPECT_EQ(db->value(report), expected);
    EXPECT_PRED_FORMAT2(::testing::IsNotSubstring, "Scan on usage_", db->value("EXPLAIN " + report));
}

TEST_F(Citus, PipelinesWindowsPartitionsAndSketches) {
    distribute();
    db->exec(R"(CREATE TABLE events (customer int, day date, n int) PARTITION BY RANGE (day);
                CREATE TABLE march PARTITION OF events FOR VALUES FROM ('2025-03-01') TO ('2025-04-01');
                SELECT create_distributed_table('events', 'customer'))");
    db->exec("INSERT INTO events TABLE usage");
    queries = {{"a", "SELECT customer, day, sum(n) AS n FROM events GROUP BY 1, 2"},
               {"b", "SELECT customer, day, sum(n) OVER (PARTITION BY customer ORDER BY day) FROM a"},
               {"c", "SELECT day, max(n), round(stddev(n), 6) FROM a GROUP BY 1"},
               {"d", "SELECT customer, sum(n) FROM a GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 3"}};
    if (db->offers("hll")) {
        db->exec("CREATE EXTENSION hll");
        queries["e"] = "SELECT day, hll_cardinality(hll_add_agg(hll_hash_integer(n))) FROM events GROUP BY 1";
    }
    create_all();
    db->exec("CREATE TABLE april PARTITION OF events FOR VALUES FROM ('2025-04-01') TO ('2025-05-01')");
    db->exec("INSERT INTO events SELECT customer, day + 31, units + 1 FROM usage");
    db->exec("DROP TABLE march");
    const std::string pending = db->value("TABLE c_live ORDER BY 1");
    EXPECT_NE(refresh("c"), "full");
    EXPECT_TRUE(is_right("a"));
    EXPECT_EQ(db->value("TABLE c ORDER BY 1"), pending);
    expect_all_right();
    EXPECT_EQ(db->value("SELECT source FROM rollup.dependencies WHERE name = 'c'::regclass ORDER BY depth"),
              "a\nevents");
    EXPECT_REFUSED("SELECT rollup.drop('a')", "other rollups read it");
}

TEST_F(Citus, SealsAndAgeing) {
    distribute();
    create("daily", "eager");
    create("overall");
    const std::string first_day = db->value("SELECT * FROM daily WHERE day = '2025-03-01' ORDER BY 1");
    db->exec("SELECT rollup.seal(name, $$day = '2025-03-01'$$) FROM rollup.status");
    db->exec("DELETE FROM usage WHERE day = '2025-03-01'");
    db->exec("SELECT rollup.refresh(name, 'full') FROM rollup.status");
    EXPECT_EQ(db->value("SELECT * FROM daily_live WHERE day = '2025-03-01' ORDER BY 1"), first_day);
    EXPECT_EQ(
        db->value("SELECT (SELECT count(*) FROM rollup.late('daily')), (SELECT count(*) FROM rollup.late('overall'))"),
        "20|1");
    EXPECT_REFUSED("SELECT rollup.unseal('daily', 'true')", "unsealing would remove");

    db->exec("SELECT rollup.expire('daily', 'customer = 2')");
    db->exec("INSERT INTO usage VALUES (2, current_date, 1), (3, current_date, 1)");
    db->exec("SELECT rollup.retain('daily', 'day', expire_after => '30 days')");
    EXPECT_TRUE(becomes("SELECT customer FROM daily", "3"));
    db->exec("SELECT rollup.retain('daily', 'day')");
    db->exec("SELECT rollup.unseal(name, 'true', force => true) FROM rollup.status");
    EXPECT_TRUE(is_right("daily"));
    EXPECT_TRUE(is_right("overall"));
}

TEST_F(Citus, SealedRowsOutliveACascade) {
    distribute();
    create_all();
    db->exec("SELECT rollup.seal('daily', 'customer < 2'), rollup.seal('overall', 'true')");
    const std::string sealed = db->value("SELECT * FROM daily WHERE customer < 2 ORDER BY 1, 2");
    EXPECT_REFUSED("ALTER TABLE usage DROP units CASCADE", "cannot keep sealed rows");
    db->exec("DROP TABLE usage CASCADE");
    EXPECT_EQ(db->value("TABLE daily_sealed ORDER BY 1, 2"), sealed);
    EXPECT_EQ(db->value("SELECT count(*) FROM overall_sealed"), "3");
    EXPECT_EQ(db->value(hidden_on_all_nodes), "0");
}

// The nodes have UTC. In Tokyo, 2 March begins after 15 of these 48 hours.
class CitusInTokyo : public CitusTest {
protected:
    void create_hours() {
        distribute();
        db->exec(R"(
            CREATE TABLE events (customer int, at timestamptz);
            SELECT create_distributed_table('events', 'customer', shard_count => 1);
            INSERT INTO events SELECT n, timestamptz '2025-03-01 00:00+00' + n * interval '1 hour' FROM generate_series(0, 47) n;
            SET timezone = 'Asia/Tokyo')");
    }
};

TEST_F(CitusInTokyo, ACascadeFindsSealedRowsUnderThePinnedSettings) {
    create_hours();
    db->exec("SELECT rollup.create('hourly', 'SELECT customer, at, count(*) FROM events GROUP BY 1, 2')");
    db->exec("SELECT rollup.seal('hourly', $$at::date >= '2025-03-02'$$)");
    db->exec("SET citus.task_assignment_policy = 'round-robin'; DROP TABLE events CASCADE");
    EXPECT_EQ(db->value("SELECT count(*) FROM hourly_sealed"), "33");
}

TEST_F(CitusInTokyo, NoQueryRunsUnderOtherSettingsThanThePinned) {
    create_hours();
    const std::string median = "percentile_disc(0.5) WITHIN GROUP (ORDER BY customer)";
    queries = {{"days", "SELECT at::date, count(*) FROM events GROUP BY 1"},
               {"medians", "SELECT at::date, " + median + " FROM events GROUP BY 1"},
               {"texts", "SELECT units::text, " + median + " FROM usage GROUP BY 1"}};
    create("days");
    EXPECT_EQ(db->value("SELECT count FROM days WHERE at = '2025-03-01'"), "15");
    create("texts");
    const std::string create_medians =
        "SELECT rollup.create('medians', " + quote_literal(queries["medians"]) + ", 'manual')";
    EXPECT_REFUSED(create_medians, "created with TimeZone \"Asia/Tokyo\", but a node has");
    db->exec("SET timezone = 'Zulu'");
    db->exec(create_medians);

    cluster->node(1).connect().exec("ALTER SYSTEM SET timezone = 'Asia/Tokyo'");
    cluster->node(2).connect().exec("ALTER SYSTEM SET timezone = 'Asia/Tokyo'");
    db->exec("SELECT run_command_on_workers('SELECT pg_reload_conf()')");
    ASSERT_TRUE(becomes("SELECT current_setting('TimeZone') FROM events LIMIT 1", "Asia/Tokyo"));
    for (const char* sql :
         {"TABLE medians_live", "SELECT rollup.refresh('medians')", "SELECT rollup.verify('medians')"})
        EXPECT_REFUSED(sql, "but a node has \"Asia/Tokyo\"");
}

TEST_F(Citus, ALockingReadOfALiveViewGetsItsRows) {
    distribute();
    create("daily");
    write();
    for (const std::string from : {"daily_live", "daily_live JOIN customers ON id = customer"}) {
        const std::string query = "SELECT day, units FROM " + from + " WHERE customer = 1 ORDER BY 1";
        for (const char* lock : {" FOR UPDATE", " FOR SHARE OF daily_live"})
            EXPECT_EQ(db->value(query + lock), db->value(query));
    }
}

TEST_F(Citus, OnlyTheCoordinatorChangesARollup) {
    distribute();
    create("daily");
    *db = cluster->node(1).connect();
    const std::string shard = db->value("SELECT min(name::text) FROM rollup.status");
    for (const char* call : {"seal(:, 'true')", "expire(:, 'true')", "unseal(:, 'true')", "alter(:, paused => true)",
                             "retain(:, 'day', '1 day')", "drop(:)"}) {
        std::string sql = std::string("SELECT rollup.") + call;
        EXPECT_REFUSED(sql.replace(sql.find(':'), 1, quote_literal(shard)), "is a shard of a rollup");
    }
}

TEST_F(Citus, TruncatingWithTheSourcesRemovesSeals) {
    distribute();
    create_all();
    db->exec("SELECT rollup.seal(name, 'true') FROM rollup.status");
    EXPECT_REFUSED("TRUNCATE usage, joined", "without its source \"customers\"");
    db->exec("TRUNCATE usage, customers, daily, joined, overall, regions");
    write();
    expect_all_right();
}

TEST_F(Citus, ChangesOfDefinition) {
    distribute();
    create_all();
    queries["daily"] =
        "SELECT customer, day, count(*) AS calls, sum(units + 1) AS units, max(units) FROM usage GROUP BY 1, 2";
    queries["overall"] = "SELECT day, min(units) FROM usage GROUP BY 1";
    queries["regions"] = "SELECT count(*), customer FROM usage GROUP BY 2";
    for (const auto& [name, query] : queries)
        db->exec("SELECT rollup.create('" + name + "', " + quote_literal(query) + ", 'manual', replace => true)");
    for (const std::string change : {"usage ADD note text", "daily RENAME TO d", "d RENAME TO daily"})
        db->exec("ALTER TABLE " + change);
    db->exec("INSERT INTO usage (customer, units) VALUES (1, 100)");
    expect_all_right("delta");

    EXPECT_REFUSED("SELECT rollup.alter('daily', refresh => 'on_commit')", "on distributed tables");
    EXPECT_REFUSED("SELECT rollup.create('x', 'SELECT count(*) FROM usage', capture => 'wal')",
                   "on distributed tables");
    EXPECT_REFUSED("ALTER TABLE usage ALTER units TYPE bigint", "is kept on the shards");
    EXPECT_REFUSED("SELECT rollup.create('daily', 'SELECT day FROM usage', replace => true)", "is kept on the shards");
    db->exec("CREATE VIEW v AS SELECT customer FROM usage");
    db->exec("SELECT rollup.create('x', 'SELECT count(*) FROM v')");
    EXPECT_REFUSED("CREATE OR REPLACE VIEW v AS SELECT customer FROM usage WHERE false", "is kept on the shards");
}

TEST_F(Citus, OtherQueriesAreRefreshedInFull) {
    distribute();
    queries = {{"median", "SELECT day, percentile_disc(0.5) WITHIN GROUP (ORDER BY units) FROM usage GROUP BY 1"}};
    db->take_notices();
    create_all();
    EXPECT_PRED_FORMAT2(::testing::IsSubstring, "in full: percentile_disc needs all rows",
                        ::testing::PrintToString(db->take_notices()));
    write();
    expect_all_right("full");
}

TEST_F(Citus, OrdinaryRoles) {
    distribute();
    db->exec(
        "CREATE ROLE ann LOGIN; CREATE ROLE bob LOGIN; CREATE SCHEMA ann AUTHORIZATION ann; GRANT USAGE ON SCHEMA ann "
        "TO bob");
    const Connection admin = std::exchange(*db, cluster->node(0).connect("postgres", "ann"));
    EXPECT_REFUSED("SELECT rollup.create('x', 'SELECT count(*) FROM public.usage')", "permission denied");
    db->exec(
        "CREATE TABLE usage (customer int, day date, units int); SELECT create_distributed_table('usage', 'customer')");
    queries = {{"daily", queries["daily"]}, {"overall", queries["overall"]}};
    create_all();
    db->exec("INSERT INTO usage SELECT n, '2025-03-01', n FROM generate_series(1, 9) n");
    expect_all_right("delta");

    Connection bob = cluster->node(0).connect("postgres", "bob");
    const std::string stand_in =
        bob.value("SELECT min(table_name::text) FROM citus_tables WHERE table_name::text LIKE '%d\\_shards'");
    EXPECT_EQ(bob.error_of("SELECT _p1 FROM " + stand_in + " s").value_or(SqlError("", "")).sqlstate(), "42501");
    db->exec("GRANT SELECT ON daily_live, overall_live TO bob");
    EXPECT_EQ(bob.value("SELECT count(*) FROM ann.daily_live"), "9");
    EXPECT_EQ(bob.value("SELECT sizes FROM ann.overall_live"), "9");

    db->exec("SELECT rollup.seal('daily', 'customer = 1')");
    db->exec("DROP TABLE usage CASCADE");
    EXPECT_EQ(db->value("SELECT customer FROM daily_sealed"), "1");
    EXPECT_TRUE(becomes(hidden_on_all_nodes, "0"));
}

TEST_F(Citus, TheCoordinatorMayHoldTheShards) {
    cluster->form(*db, 0);
    db->exec("SELECT citus_set_node_property(" + cluster->address(0) + ", 'shouldhaveshards', true)");
    db->exec("SELECT create_reference_table('customers')");
    db->exec("SELECT create_distributed_table('usage', 'customer')");
    create_all();
    write();
    expect_all_right("delta");
    EXPECT_EQ(db->value("SELECT count(*) FROM rollup.status"), "4");
    db->exec("SELECT rollup.seal('daily', 'customer = 1')");
    db->exec("SELECT rollup.drop(name) FROM rollup.status");
    EXPECT_EQ(db->value(hidden_on_all_nodes), "0");
}

}  // namespace
}  // namespace rollup::test
