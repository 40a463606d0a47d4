// Decoding leaves the user's transaction as it was, and the slot to others.

#include "cluster/wal_fixture.h"

namespace rollup::test {
namespace {

TEST_F(WalByHand, RowsWrittenAfterARefreshAreKept) {
    db.exec("CREATE TABLE report (customer int PRIMARY KEY, calls bigint, units bigint)");
    db.exec(creation());
    for (const char* new_file : {"TRUNCATE report", "CLUSTER report USING report_pkey", "REINDEX TABLE report",
                                 "ALTER TABLE report ALTER calls TYPE numeric"}) {
        db.exec("DELETE FROM report; INSERT INTO report VALUES (99, 0, 0); ANALYZE report; DELETE FROM report");
        db.exec(one_write);
        db.exec(fmt::format("BEGIN; {}; SELECT rollup.refresh('totals'); INSERT INTO report TABLE totals; COMMIT",
                            new_file));
        EXPECT_EQ(cluster.connect().value("SET enable_seqscan = off; SELECT count(*) FROM report WHERE customer >= 0"),
                  "10")
            << new_file;
        db.exec(one_write);
        EXPECT_EQ(refreshed(), "delta|1") << new_file;
    }
}

TEST_F(WalByHand, RowsWrittenAfterARetypeAreKept) {
    const std::string query = "SELECT customer, max(units) FROM usage GROUP BY 1";
    db.exec(creation("peaks", "manual", query));
    db.exec(
        "ANALYZE usage; INSERT INTO usage (customer, units) SELECT n % 3, 1000000000 + 4 * n FROM generate_series(1, "
        "200) n");
    db.exec(
        "BEGIN; ALTER TABLE usage ALTER units TYPE text; INSERT INTO usage (customer, units) VALUES (7, '77'); COMMIT");
    EXPECT_EQ(cluster.connect().value("SELECT count(*) FROM usage"), "301");
    EXPECT_EQ(refreshed("peaks", query), "delta|1");
}

TEST_F(WalByHand, ARefreshWaitsForNoLockOnAWrittenTable) {
    db.exec("CREATE TABLE other (n int)");
    db.exec(creation());
    db.exec(creation("twin"));
    db.exec(std::string(one_write) + "; INSERT INTO other VALUES (1)");
    Connection locker = cluster.connect();
    locker.exec("BEGIN; LOCK other");
    db.exec("BEGIN; SELECT rollup.drop('twin'); SELECT rollup.refresh('totals'); ROLLBACK");
    EXPECT_EQ(refreshed("twin"), "delta|1");
}

TEST_F(WalByHand, TheSlotIsMadeWhileOthersCommitDdl) {
    Connection first = cluster.connect();
    Connection second = cluster.connect();
    Connection creator = cluster.connect();
    const std::string blockers = fmt::format("SELECT pg_blocking_pids({})", creator.backend_pid());
    first.exec(fmt::format("BEGIN; {}", one_write));
    creator.send(creation());
    ASSERT_TRUE(becomes(blockers, fmt::format("{{{}}}", first.backend_pid())));
    second.exec(fmt::format("BEGIN; {}", one_write));
    first.exec("COMMIT");
    ASSERT_TRUE(becomes(blockers, fmt::format("{{{}}}", second.backend_pid())));
    db.exec("CREATE TEMP TABLE scratch ()");
    second.exec("COMMIT");
    creator.finish();
    EXPECT_EQ(refreshed(), "none|0");
}

TEST_F(WalByHand, ACancelLeavesNoProcessAndNoSlot) {
    Connection writer = cluster.connect();
    writer.exec(fmt::format("BEGIN; {}", one_write));
    expect_error("SET LOCAL statement_timeout = '300ms'; " + creation() + "; SELECT 1", "57014", "timeout");
    expect_error("SET LOCAL lock_timeout = '100ms'; " + creation(), "55P03", "lock timeout");
    EXPECT_EQ(db.value("SELECT count(*) FROM pg_stat_activity WHERE backend_type LIKE 'rollup%'"), "0");
    EXPECT_EQ(db.value(slot_count), "0");
}

TEST_F(WalByHand, AWriterThatTheSlotWaitsForMayLockTheSource) {
    Connection writer = cluster.connect();
    Connection creator = cluster.connect();
    writer.exec(fmt::format("BEGIN; {}", one_write));
    creator.send(creation());
    ASSERT_TRUE(becomes(fmt::format("SELECT cardinality(pg_blocking_pids({}))", creator.backend_pid()), "1"));
    writer.exec(fmt::format("TRUNCATE usage; {}; COMMIT", one_write));
    creator.finish();
    EXPECT_TRUE(is_right("totals"));
}

TEST_F(WalByHand, ALackOfProcessesIsNamed) {
    restart_with({{"max_worker_processes", "0"}});
    expect_error(creation(), "53400", "max_worker_processes");
}

TEST_F(Wal, TheWorkerLetsGoOfTheSlotAfterAnError) {
    restart_with({{"work_mem", "64kB"}, {"temp_file_limit", "0"}});
    db.exec("SET work_mem = '64MB'");
    db.exec(creation());
    // This keeps the worker there.
    db.exec("CREATE TABLE ticks (n int)");
    create("tick_count", "eager", "SELECT count(*) FROM ticks");
    db.exec(
        "INSERT INTO usage (customer, units) SELECT 1, n FROM generate_series(1, 50000) n; INSERT INTO ticks VALUES "
        "(1)");
    ASSERT_TRUE(becomes("SELECT last_error LIKE '%temp_file_limit%' FROM rollup.status WHERE capture = 'wal'", "t"));
    EXPECT_EQ(db.value("SELECT active FROM pg_replication_slots"), "f");
    EXPECT_EQ(refreshed(), "delta|50000");
}

TEST_F(Wal, ATransactionThatRebuiltTheLogsIndexCannotDecode) {
    db.exec(creation());
    for (const char* rebuild : {"REINDEX INDEX rollup.log_index", "CLUSTER rollup.log USING log_index"}) {
        db.exec(one_write);
        db.exec(fmt::format("BEGIN; {}", rebuild));
        const auto error = db.error_of("SELECT rollup.refresh('totals')");
        EXPECT_EQ(error ? error->sqlstate() : "", "25000") << rebuild;
        db.exec("ROLLBACK");
        EXPECT_EQ(refreshed(), "delta|1");
    }
}

TEST_F(Wal, TheWorkerWaitsAsLongAsANewSlotTakes) {
    db.exec(creation("totals", "eager"));
    Connection writer = cluster.connect();
    writer.exec(fmt::format("BEGIN; {}", one_write));
    ASSERT_TRUE(eventually(
        [&] { return !db.error_of("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots"); }));
    db.exec(one_write);
    ASSERT_TRUE(becomes(
        "SELECT count(*) FROM pg_locks WHERE locktype = 'transactionid' AND waitstart < now() - interval '1 s'", "1"));
    writer.exec("COMMIT");
    EXPECT_TRUE(becomes_right("totals"));
}

}  // namespace
}  // namespace rollup::test
