// The extension's locks make no writer wait for a rebuild, and make none the victim of a deadlock.

#include <fmt/format.h>

#include <array>

#include "cluster/fixture.h"

namespace rollup::test {
namespace {

constexpr const char* by_region = "SELECT region, sum(units) FROM usage JOIN customers c ON c.id = customer GROUP BY 1";

class GivingWay : public ClusterTest {
protected:
    GivingWay() : ClusterTest(Settings{{"wal_level", "logical"}}) {
        db.exec("CREATE TABLE customers (id int, region int); INSERT INTO customers VALUES (1, 1), (2, 1)");
    }

    /// Runs the command beside a writer of both tables, which has written one of them before the command starts.
    void beside_writer(const std::string& command, bool usage_first) {
        std::array<std::string, 2> writes{"INSERT INTO customers VALUES (3, 2)", one_write};
        if (usage_first) std::swap(writes[0], writes[1]);
        between_statements(writes[0], command, writes[1]);
    }

    /// Starts the command in the middle of another session's transaction. Both must succeed.
    void between_statements(const std::string& first, const std::string& command, const std::string& second) {
        Connection writer = cluster.connect();
        Connection commander = cluster.connect();
        writer.exec("BEGIN; " + first);
        commander.send(command);
        // Once the server's own check for a deadlock has passed, the writer's would be the one to find it.
        const char* has_waited =
            "SELECT count(*) > 0 FROM pg_locks WHERE waitstart < clock_timestamp() - interval '150 ms'";
        EXPECT_TRUE(eventually([&] { return !commander.busy() || db.value(has_waited) == "t"; }));
        EXPECT_NO_THROW(writer.exec(second + "; COMMIT")) << command;
        EXPECT_NO_THROW(commander.finish()) << command;
    }

    /// The rollup `totals` then needs another column and another table, and its rebuild waits for an advisory lock.
    void replace_view(const std::string& policy) {
        db.exec(R"(
            CREATE VIEW shown AS SELECT customer, units FROM usage;
            CREATE FUNCTION gated(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
                'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN n; END' SET lock_timeout = 0)");
        create("totals", policy, gated_query);
        db.exec("SELECT pg_advisory_lock(1)");
        db.exec(
            "CREATE OR REPLACE VIEW shown AS SELECT customer, u.id AS units FROM usage u JOIN customers c ON c.id = "
            "customer");
    }

    void write_during_the_rebuild() {
        ASSERT_TRUE(becomes("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted", "1"));
        db.exec(fmt::format("SET lock_timeout = '5s'; {}; INSERT INTO customers VALUES (3, 3)", one_write));
        db.exec("SELECT pg_advisory_unlock(1)");
    }

    const std::string gated_query = "SELECT customer, sum(gated(units)) FROM shown GROUP BY 1";
};

TEST_F(GivingWay, BothAWriterAndACommandSucceed) {
    restart_with({{"deadlock_timeout", "100ms"}});
    for (const bool usage_first : {false, true}) {
        for (const char* policy : {"manual", "on_commit"}) {
            SCOPED_TRACE(fmt::format("{} {}", policy, usage_first));
            const auto creation = [&](const std::string& query) {
                return fmt::format("SELECT rollup.create('regions', {}, '{}', replace => true)", quote_literal(query),
                                   policy);
            };
            beside_writer(creation(by_region), usage_first);
            beside_writer("ALTER TABLE usage ALTER units TYPE bigint", usage_first);
            beside_writer("ALTER TABLE usage ALTER units TYPE int", usage_first);
            beside_writer(creation(std::string(by_region) + " HAVING true"), usage_first);
            beside_writer("SELECT rollup.alter('regions', 'manual', 'wal')", usage_first);
            beside_writer("SELECT rollup.alter('regions', capture => 'trigger')", usage_first);
            db.exec("SELECT rollup.refresh('regions')");
            EXPECT_TRUE(is_right("regions", by_region));
            beside_writer(usage_first ? "SELECT rollup.drop('regions')" : "DROP TABLE regions CASCADE", usage_first);
        }
    }
}

TEST_F(GivingWay, NoStrongerLockIsAwaitedUnderAWeakerOne) {
    const auto creation = [](const char* name, const std::string& query, const char* capture) {
        return fmt::format("SELECT rollup.create('{}', {}, 'manual', '{}', replace => true)", name,
                           quote_literal(query), capture);
    };
    between_statements(one_write, creation("totals", totals_query, "trigger"), "TRUNCATE usage");
    between_statements("TABLE usage", creation("decoded", totals_query, "wal"), one_write);
    db.exec("SELECT rollup.alter('decoded', capture => 'trigger')");
    between_statements("TABLE usage", "SELECT rollup.alter('decoded', capture => 'wal')", one_write);
    create("regions", "manual", by_region);
    between_statements("TABLE customers", creation("regions", totals_query, "trigger"), "DELETE FROM customers");
    for (const char* name : {"totals_live", "decoded_live", "regions_live"}) EXPECT_TRUE(is_right(name));
}

TEST_F(GivingWay, AnyCascadeGivesWay) {
    restart_with({{"deadlock_timeout", "100ms"}});
    db.exec("CREATE FUNCTION same(int) RETURNS int IMMUTABLE RETURN $1");
    for (const char* command : {"DROP FUNCTION same CASCADE", "ALTER TABLE customers DROP region CASCADE"}) {
        create("regions", "manual", by_region + std::string(command[0] == 'D' ? " HAVING same(region) > 0" : ""));
        between_statements(one_write, command, "INSERT INTO customers VALUES (3)");
        EXPECT_EQ(db.value("SELECT count(*) FROM rollup.status"), "0");
    }
}

TEST_F(GivingWay, TheMenderGivesWayToAWriterThatRefreshes) {
    replace_view("manual");
    db.exec("SELECT pg_advisory_unlock(1)");
    between_statements(one_write, "SELECT rollup.refresh('totals')", "SELECT rollup.refresh('totals')");
    EXPECT_TRUE(is_right("totals", gated_query));
}

TEST_F(GivingWay, ARetypeLocksNoOtherSource) {
    create("regions", "manual", by_region);
    Connection writer = cluster.connect();
    writer.exec("BEGIN; INSERT INTO customers VALUES (3, 2)");
    db.exec("SET lock_timeout = '5s'; ALTER TABLE usage ALTER units TYPE bigint");
    db.exec("SELECT rollup.refresh('regions')");
    writer.exec("COMMIT");
    EXPECT_EQ(db.value("SELECT method FROM rollup.refresh('regions', 'incremental')"), "delta");
    EXPECT_TRUE(is_right("regions", by_region));
}

TEST_F(GivingWay, ARetypeGivesWayToAReaderOfTheRollupThatThenWrites) {
    create("totals", "manual");
    Connection writer = cluster.connect();
    Connection commander = cluster.connect();
    writer.exec("BEGIN; TABLE totals");
    commander.send("ALTER TABLE usage ALTER units TYPE numeric");
    ASSERT_TRUE(becomes("SELECT count(*) FROM pg_locks WHERE waitstart < clock_timestamp() - interval '1.2 s'", "1"));
    writer.exec(std::string(one_write) + "; COMMIT");
    commander.finish();
    EXPECT_TRUE(is_right("totals_live"));
}

TEST_F(GivingWay, TheCommandFailsWhereItsTransactionHoldsTheLock) {
    Connection writer = cluster.connect();
    writer.exec("SET deadlock_timeout = '1min'; BEGIN; INSERT INTO customers VALUES (3, 2)");
    Connection commander = cluster.connect();
    commander.exec("BEGIN; LOCK usage");
    writer.send(one_write);
    const auto error = commander.error_of("SELECT rollup.create('regions', " + quote_literal(by_region) + ")");
    EXPECT_EQ(error ? error->sqlstate() : "", "40P01");
    writer.finish();
}

TEST_F(GivingWay, TheWorkersRebuildStopsNoWriter) {
    replace_view("eager");
    write_during_the_rebuild();
    EXPECT_TRUE(becomes_right("totals", gated_query));
}

TEST_F(GivingWay, AUsersRebuildStopsNoWriter) {
    replace_view("manual");
    Connection refresher = cluster.connect();
    refresher.send("SELECT rollup.refresh('totals')");
    write_during_the_rebuild();
    refresher.finish();
    EXPECT_EQ(db.value("SELECT method FROM rollup.refresh('totals', 'incremental')"), "delta");
    EXPECT_TRUE(is_right("totals", gated_query));
}

// Its batch would carry the number that the new source now has.
TEST_F(GivingWay, AWriterOfAFormerSourceIsWaitedFor) {
    db.exec("CREATE TABLE other (LIKE customers); CREATE VIEW shown AS TABLE customers");
    create("keeps_triggers", "manual", "TABLE customers");
    create("copies", "manual", "TABLE shown");
    Connection writer = cluster.connect();
    writer.exec("BEGIN; INSERT INTO customers VALUES (3, 2)");
    db.exec("CREATE OR REPLACE VIEW shown AS TABLE other");
    Connection refresher = cluster.connect();
    refresher.send("SELECT rollup.refresh('copies')");
    EXPECT_TRUE(becomes(fmt::format("SELECT cardinality(pg_blocking_pids({}))", refresher.backend_pid()), "1"));
    writer.exec("COMMIT");
    refresher.finish();
    EXPECT_TRUE(is_right("copies_live", "TABLE shown"));
}

}  // namespace
}  // namespace rollup::test
