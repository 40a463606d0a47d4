// Rollups of one source share its log, and each keeps its own place there.

#include "cluster/wal_fixture.h"

namespace rollup::test {
namespace {

constexpr const char* counts_query = "SELECT customer, count(*) FROM usage GROUP BY 1";
constexpr const char* entry_count = "SELECT count(*) FROM rollup.log";

class SharedLog : public Wal, public ::testing::WithParamInterface<const char*> {
protected:
    void make(const std::string& name, const std::string& policy, const std::string& query = totals_query) {
        db.exec(
            fmt::format("SELECT rollup.create('{}', {}, '{}', '{}')", name, quote_literal(query), policy, GetParam()));
    }
};

TEST_P(SharedLog, AWriteIsKeptOnceAndUntilTheLastRollupHasIt) {
    restart_with({{"rollup.trim_after", "0"}});
    for (const char* name : {"first", "second", "third"}) make(name, "manual");
    db.exec(one_write);
    EXPECT_EQ(refreshed("first"), "delta|1");
    EXPECT_EQ(refreshed("second"), "delta|1");
    EXPECT_EQ(db.value(entry_count), "1");
    EXPECT_EQ(refreshed("third"), "delta|1");
    EXPECT_EQ(db.value(entry_count), "0");
}

TEST_P(SharedLog, APausedRollupAloneIsRebuiltPastTheLimit) {
    restart_with({{"rollup.max_backlog", "1MB"}, {"rollup.sweep_interval", "1s"}});
    make("paused", "eager");
    make("totals", "manual");
    db.exec("SELECT rollup.alter('paused', paused => true)");
    for (int round = 0; round < 4; round++) {
        db.exec("INSERT INTO usage (customer, units) SELECT n % 7, n FROM generate_series(1, 40000) n");
        EXPECT_EQ(refreshed(), "delta|40000");
    }
    EXPECT_TRUE(becomes("SELECT count(*) < 100 FROM rollup.log", "t"));
    EXPECT_EQ(refreshed("paused"), "full|160000");
}

TEST_P(SharedLog, UpdatesOfOtherColumnsHoldNothingBack) {
    restart_with({{"rollup.max_backlog", "1MB"}, {"rollup.sweep_interval", "1s"}});
    db.exec("INSERT INTO usage (customer, units) SELECT n % 7, n FROM generate_series(1, 80000) n");
    make("counts", "manual", counts_query);
    make("totals", "manual");
    db.exec("UPDATE usage SET units = 0");
    db.exec("SELECT rollup.refresh('totals')");
    EXPECT_TRUE(becomes("SELECT count(batch) FROM rollup.log", "0"));
    EXPECT_EQ(status("counts", "state, pending_changes"), "fresh|0");
    EXPECT_EQ(refreshed("counts", counts_query), "none|0");
}

TEST_P(SharedLog, AnOpenRefreshStopsNoOther) {
    restart_with({{"rollup.trim_after", "0"}});
    make("totals", "manual");
    make("held", "manual");
    db.exec(one_write);
    Connection holder = cluster.connect();
    holder.exec("BEGIN; SELECT rollup.refresh('held')");
    db.exec("SET statement_timeout = '10s'");
    db.exec(one_write);
    EXPECT_EQ(refreshed(), "delta|2");
    holder.exec("ROLLBACK");
    EXPECT_EQ(refreshed("held"), "delta|2");
}

TEST_P(SharedLog, ASwitchOfCaptureCountsEachChangeOnce) {
    create("by_trigger", "manual");
    db.exec(creation("by_wal"));
    make("totals", "manual");
    for (const char* capture : {"trigger", "wal", "trigger", "wal"}) {
        db.exec(one_write);
        db.exec(fmt::format("SELECT rollup.alter('totals', capture => '{}')", capture));
    }
    db.exec(one_write);
    for (const char* name : {"totals", "by_trigger", "by_wal"}) EXPECT_EQ(refreshed(name), "delta|5");
}

TEST_P(SharedLog, ABrokenRollupHoldsNothingBackAndIsRebuilt) {
    restart_with({{"rollup.sweep_interval", "1s"}});
    make("totals", "manual");
    make("broken", "manual");
    const std::string view = db.value("SELECT format('r%s_definition', 'broken'::regclass::oid)");
    db.exec(fmt::format("ALTER VIEW rollup_data.{} RENAME TO aside", view));
    db.exec(one_write);
    EXPECT_EQ(refreshed(), "delta|1");
    EXPECT_TRUE(becomes(entry_count, "0"));
    db.exec("ALTER VIEW rollup_data.aside RENAME TO " + view);
    EXPECT_TRUE(refreshed("broken").starts_with("full"));
}

TEST_P(SharedLog, ADroppedRollupLeavesNothing) {
    restart_with({{"rollup.sweep_interval", "1s"}});
    make("totals", "manual");
    db.exec(one_write);
    ASSERT_TRUE(becomes(entry_count, "1"));
    db.exec("DROP TABLE usage CASCADE");
    EXPECT_TRUE(becomes("SELECT (SELECT count(*) FROM rollup.log) + (SELECT count(*) FROM rollup.trimmed)", "0"));
}

INSTANTIATE_TEST_SUITE_P(By, SharedLog, ::testing::Values("trigger", "wal"),
                         [](const auto& info) { return info.param; });

class LiveFromTheWal : public Wal {
protected:
    // Its query takes a second, which is worth a wait for the decoder.
    LiveFromTheWal() {
        db.exec(
            "CREATE FUNCTION slow(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS"
            " 'BEGIN PERFORM pg_sleep(0.01) WHERE $1 <> 5; RETURN $1; END'");
        db.exec(creation("totals", "manual",
                         "SELECT customer, count(*) AS calls, sum(slow(units)) AS units FROM usage GROUP BY 1"));
    }

    static std::string rows_scanned(Connection& reader) {
        const char* scanned = "SELECT seq_tup_read FROM pg_stat_xact_user_tables WHERE relname = 'usage'";
        const auto before = reader.number(scanned);
        reader.exec("TABLE totals_live");
        return std::to_string(reader.number(scanned) - before);
    }
};

TEST_F(LiveFromTheWal, WaitsForTheDecoderAndMerges) {
    for (int round = 0; round < 3; round++) {
        db.exec(one_write);
        db.exec("BEGIN");
        EXPECT_EQ(rows_scanned(db), "0");
        db.exec("COMMIT");
        EXPECT_TRUE(is_right("totals_live"));
    }
}

TEST_F(LiveFromTheWal, RunsTheQueryAfterItsOwnWrite) {
    db.exec(std::string("BEGIN; ") + one_write);
    EXPECT_EQ(rows_scanned(db), "101");
    EXPECT_TRUE(is_right("totals_live"));
    db.exec("COMMIT");
}

TEST_F(LiveFromTheWal, KeepsToItsSnapshotThroughLaterDecodingAndTrimming) {
    restart_with({{"shared_preload_libraries", ""}, {"rollup.trim_after", "0"}});
    db.exec(creation("twin"));
    db.exec(one_write);
    Connection old = cluster.connect();
    old.exec("BEGIN ISOLATION LEVEL REPEATABLE READ");
    const std::string before = old.value(std::string(totals_query) + " ORDER BY 1");
    db.exec(one_write);
    db.exec("SELECT rollup.refresh('twin')");
    EXPECT_EQ(rows_scanned(old), "0");
    EXPECT_EQ(old.value("TABLE totals_live ORDER BY 1"), before);
    db.exec("SELECT rollup.refresh('totals')");
    ASSERT_EQ(db.value(entry_count), "0");
    EXPECT_EQ(old.value("TABLE totals_live ORDER BY 1"), before);
}

}  // namespace
}  // namespace rollup::test
