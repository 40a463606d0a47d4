// Capture by logical decoding: each change arrives once, the slot holds back no WAL for long, and a loss is noticed.

#include <fmt/format.h>

#include "cluster/wal_fixture.h"

namespace rollup::test {
namespace {

TEST_F(WalByHand, ALateCommitIsAppliedOnce) {
    db.exec(creation());
    Connection late = cluster.connect();
    late.exec("BEGIN; UPDATE usage SET units = 0 WHERE id <= 10");
    db.exec(one_write);
    EXPECT_EQ(refreshed(), "delta|1");
    // Enough WAL for the slot to advance past the open transaction's first change.
    db.exec("CREATE TABLE other AS SELECT generate_series(1, 50000)");
    EXPECT_EQ(refreshed(), "none|0");
    EXPECT_EQ(refreshed(), "none|0");

    late.exec("COMMIT");
    EXPECT_EQ(refreshed(), "delta|20");
    EXPECT_EQ(refreshed(), "none|0");
}

TEST_F(WalByHand, AnAsynchronousCommitIsSeenAtOnce) {
    restart_with({{"synchronous_commit", "off"}, {"wal_writer_delay", "10s"}});
    db.exec(creation());
    for (int round = 0; round < 5; ++round) {
        db.exec(one_write);
        EXPECT_EQ(refreshed(), "delta|1");
    }
}

TEST_F(WalByHand, OnlyCommittedSubtransactionsCount) {
    db.exec(creation());
    db.exec(R"(
        BEGIN;
        DELETE FROM usage WHERE id = 1;
        SAVEPOINT a; DELETE FROM usage WHERE id > 50; SAVEPOINT b; DELETE FROM usage; RELEASE b; ROLLBACK TO a;
        SAVEPOINT c; UPDATE usage SET customer = 77 WHERE id = 2; RELEASE c;
        COMMIT;
        BEGIN; DELETE FROM usage; ROLLBACK)");
    EXPECT_EQ(refreshed(), "delta|3");
}

TEST_F(WalByHand, APreparedTransactionCountsWhenItCommits) {
    db.exec(creation());
    db.exec("BEGIN; DELETE FROM usage WHERE id <= 5; PREPARE TRANSACTION 'kept'");
    db.exec("BEGIN; DELETE FROM usage WHERE id > 50; PREPARE TRANSACTION 'undone'");
    db.exec(one_write);
    EXPECT_EQ(refreshed(), "delta|1");

    crash_and_recover();
    db.exec("COMMIT PREPARED 'kept'");
    db.exec("ROLLBACK PREPARED 'undone'");
    EXPECT_EQ(refreshed(), "delta|5");
}

TEST_F(WalByHand, AnUpdateKeepsTheLongValuesThatItLeftAlone) {
    const std::string query = "SELECT customer, md5(note) AS note, sum(units) FROM usage GROUP BY 1, 2";
    db.exec(R"(
        ALTER TABLE usage ADD note text, ALTER note SET STORAGE EXTERNAL;
        UPDATE usage SET note = repeat(id::text, 10000) WHERE id <= 3)");
    db.exec(creation("notes", "manual", query));
    db.exec(R"(
        UPDATE usage SET customer = 77 WHERE id = 1;
        UPDATE usage SET note = note || 'more' WHERE id = 2;
        DELETE FROM usage WHERE id = 3)");
    db.exec("VACUUM usage");
    EXPECT_EQ(refreshed("notes", query), "delta|5");
}

TEST_F(WalByHand, TruncateGivesARebuild) {
    db.exec(creation());
    db.exec(fmt::format("{0}; TRUNCATE usage; {0}", one_write));
    expect_rebuild("was truncated");
}

TEST_F(WalByHand, PartitionsAreFollowed) {
    const std::string query = "SELECT customer, count(*), sum(units) FROM parts GROUP BY 1";
    db.exec(R"(
        CREATE TABLE parts (customer int, units int) PARTITION BY RANGE (units);
        CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (100);
        CREATE TABLE high (units int, customer int);
        ALTER TABLE parts ATTACH PARTITION high FOR VALUES FROM (100) TO (200);
        INSERT INTO parts SELECT n % 7, n FROM generate_series(0, 199) n)");
    db.exec(creation("sums", "manual", query));
    db.exec("UPDATE parts SET units = 150 WHERE units = 1; DELETE FROM high WHERE units = 199");
    EXPECT_EQ(refreshed("sums", query), "delta|3");

    db.exec("CREATE TABLE later PARTITION OF parts DEFAULT; INSERT INTO parts VALUES (1, 500)");
    EXPECT_EQ(refreshed("sums", query), "delta|1");
    db.exec("UPDATE later SET customer = 2");
    EXPECT_EQ(refreshed("sums", query), "delta|2");

    db.exec("DELETE FROM low WHERE units = 2; ALTER TABLE parts DETACH PARTITION low; DELETE FROM low");
    EXPECT_EQ(refreshed("sums", query), "delta|99");
    db.exec("INSERT INTO low VALUES (1, 1); DELETE FROM later");
    EXPECT_EQ(refreshed("sums", query), "delta|1");
    db.exec("ALTER TABLE parts ATTACH PARTITION low FOR VALUES FROM (0) TO (100); UPDATE low SET units = 2");
    EXPECT_EQ(refreshed("sums", query), "delta|3");
    db.exec("INSERT INTO low VALUES (3, 3); TRUNCATE low; INSERT INTO low VALUES (4, 4)");
    EXPECT_EQ(refreshed("sums", query), "delta|4");
    expect_error("INSERT INTO low VALUES (5, 5); DROP TABLE low; SELECT rollup.refresh('sums')", "25000", "Commit");
    db.exec("INSERT INTO low VALUES (5, 5); DROP TABLE low");
    EXPECT_EQ(refreshed("sums", query), "delta|3");
}

TEST_F(WalByHand, AColumnChangesItsTypeAmongUndecodedWrites) {
    db.exec(creation("sums"));
    db.exec(std::string(one_write) +
            "; ALTER TABLE usage ALTER units TYPE numeric; INSERT INTO usage (units) VALUES (0.5)");
    EXPECT_TRUE(refreshed("sums").starts_with("full|"));
    db.exec(one_write);
    EXPECT_EQ(refreshed("sums"), "delta|1");
    EXPECT_EQ(cluster.log().find("starting logical decoding"), std::string::npos);
}

TEST_F(WalByHand, ATableRewriteIsNoChange) {
    db.exec(creation());
    for (const char* rewrite : {"VACUUM FULL usage", "CLUSTER usage USING usage_pkey",
                                "ALTER TABLE usage ADD noise float8 DEFAULT random()"}) {
        db.exec(one_write);
        db.exec(rewrite);
        db.exec("UPDATE usage SET units = units + 1 WHERE id = 1");
        EXPECT_EQ(refreshed(), "delta|3") << rewrite;
    }
}

TEST_F(WalByHand, AFailedRefreshLosesNothing) {
    db.exec(creation());
    db.exec("ALTER TABLE totals ADD CONSTRAINT few CHECK (calls <= 10)");
    db.exec(one_write);
    db.exec("CREATE TABLE other AS SELECT generate_series(1, 50000)");
    expect_error("SELECT rollup.refresh('totals', 'incremental')", "23514", "few");
    db.exec("ALTER TABLE totals DROP CONSTRAINT few");
    db.exec("BEGIN; SELECT rollup.refresh('totals'); SELECT rollup.refresh('totals'); ROLLBACK");
    EXPECT_EQ(refreshed(), "delta|1");
}

TEST_F(WalByHand, ACrashNeitherLosesNorRepeatsAChange) {
    db.exec(creation());
    db.exec(one_write);
    db.exec("CREATE TABLE other AS SELECT generate_series(1, 50000)");
    EXPECT_EQ(refreshed(), "delta|1");
    db.exec("UPDATE usage SET units = 0 WHERE id <= 10");
    Connection doomed = cluster.connect();
    doomed.exec("BEGIN; SELECT rollup.refresh('totals')");
    db.exec(one_write);

    crash_and_recover();
    EXPECT_EQ(refreshed(), "delta|21");
    crash_and_recover();
    EXPECT_EQ(refreshed(), "none|0");
}

TEST_F(WalByHand, BothKindsShareASourceAndASlot) {
    create("triggered", "manual");
    db.exec(creation());
    db.exec(creation("twin"));
    db.exec("UPDATE usage SET units = 0 WHERE id <= 10");
    for (const char* name : {"triggered", "totals", "twin"}) EXPECT_EQ(refreshed(name), "delta|20") << name;
    EXPECT_EQ(db.value(slot_count), "1");
}

TEST_F(WalByHand, AChainMayMixBothKinds) {
    const std::string middle = "SELECT customer % 3 AS band, sum(units) AS units FROM totals GROUP BY 1";
    const std::string top = "SELECT sum(units) FROM bands";
    db.exec(creation());
    create("bands", "manual", middle);
    db.exec(creation("grand", "manual", top));
    db.exec(one_write);
    EXPECT_EQ(refreshed("grand", "SELECT sum(units)::numeric FROM usage"), "delta|2");
    EXPECT_TRUE(is_right("totals"));
    EXPECT_TRUE(is_right("bands", middle));
}

TEST_F(WalByHand, SwitchingNeedsNoRebuild) {
    create("totals", "manual");
    for (const std::string capture : {"wal", "trigger", "wal"}) {
        db.exec(one_write);
        db.exec("SELECT rollup.alter('totals', capture => '" + capture + "')");
        db.exec("DELETE FROM usage WHERE id = (SELECT min(id) FROM usage)");
        EXPECT_EQ(status("totals", "capture"), capture);
        EXPECT_EQ(refreshed(), "delta|2") << capture;
    }
}

TEST_F(Wal, SwitchingWaitsForAnOpenWriter) {
    create("totals", "manual");
    Connection writer = cluster.connect();
    Connection switcher = cluster.connect();
    for (const std::string capture : {"wal", "trigger"}) {
        writer.exec(fmt::format("BEGIN; {}", one_write));
        switcher.send("SELECT rollup.alter('totals', capture => '" + capture + "')");
        ASSERT_TRUE(becomes(fmt::format("SELECT pg_blocking_pids({})", switcher.backend_pid()),
                            fmt::format("{{{}}}", writer.backend_pid())));
        writer.exec(fmt::format("{}; COMMIT", one_write));
        switcher.finish();
        writer.exec(one_write);
        EXPECT_EQ(refreshed(), "delta|3") << capture;
    }
}

TEST_F(Wal, TheWorkerRefreshesAfterACommit) {
    db.exec(creation("totals", "eager"));
    db.exec(one_write);
    EXPECT_TRUE(becomes_right("totals"));
    EXPECT_EQ(db.value("SELECT sum(changes) FROM rollup.history WHERE method = 'delta'"), "1");
}

TEST_F(Wal, TheSlotAdvancesThoughNoRollupIsRefreshed) {
    db.exec(creation());
    db.exec(creation("resting", "eager"));
    db.exec("SELECT rollup.alter('resting', paused => true)");
    db.exec(creation("broken", "eager", "SELECT sum(1000 / units) FROM usage"));
    db.exec("INSERT INTO usage (customer, units) VALUES (1, 0)");
    ASSERT_TRUE(becomes("SELECT state FROM rollup.status ORDER BY 1", "failing\npaused\npending"));

    db.exec(one_write);
    EXPECT_TRUE(becomes(fmt::format("SELECT confirmed_flush_lsn >= '{}' FROM pg_replication_slots",
                                    db.value("SELECT pg_current_wal_lsn()")),
                        "t"));
    EXPECT_EQ(refreshed(), "delta|2");
    EXPECT_EQ(refreshed("resting"), "delta|2");
}

TEST_F(Wal, StatusShowsTheWalThatIsHeldBack) {
    create("triggered", "manual");
    db.exec(creation());
    EXPECT_EQ(status("triggered", "wal_bytes IS NULL"), "t");
    db.exec("CREATE TABLE other (n int)");
    Connection writer = cluster.connect();
    writer.exec("BEGIN; INSERT INTO other SELECT generate_series(1, 100000)");
    EXPECT_EQ(status("totals", "wal_bytes > 4e6"), "t");

    writer.exec("COMMIT");
    EXPECT_TRUE(eventually([&] {
        db.exec("INSERT INTO other VALUES (1)");
        return status("totals", "wal_bytes < 2e6") == "t";
    }));
}

TEST_F(Wal, TheSlotGoesWithTheLastRollup) {
    db.exec(creation());
    db.exec(creation("twin"));
    db.exec("SELECT rollup.drop('twin')");
    let_the_worker_pass();
    db.exec(one_write);
    EXPECT_EQ(refreshed(), "delta|1");

    db.exec("DROP TABLE totals CASCADE");
    EXPECT_TRUE(becomes(slot_count, "0"));
    EXPECT_EQ(db.value("SELECT relreplident FROM pg_class WHERE oid = 'usage'::regclass"), "d");
}

TEST_F(Wal, TheSlotOfARolledBackCreateIsSwept) {
    db.exec("BEGIN; " + creation());
    EXPECT_EQ(db.value(slot_count), "1");
    db.exec("ROLLBACK");
    EXPECT_TRUE(becomes(slot_count, "0"));
}

TEST_F(WalByHand, ACreateAfterAWriteLeavesTheFillForLater) {
    db.exec(fmt::format("BEGIN; {}; {}; COMMIT", one_write, creation()));
    EXPECT_EQ(status("totals", "state"), "unpopulated");
    expect_rebuild("");
}

TEST_F(WalByHand, ADroppedSlotGivesARebuild) {
    db.exec(creation());
    db.exec(one_write);
    db.exec("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots");
    db.exec(one_write);
    EXPECT_EQ(status("totals", "state, wal_bytes"), "pending|");
    expect_rebuild("slot was lost");
}

TEST_F(WalByHand, AnInvalidatedSlotGivesARebuild) {
    restart_with({{"max_slot_wal_keep_size", "0"}});
    db.exec(creation());
    for (int segment = 0; segment < 2; ++segment) {
        db.exec(one_write);
        db.exec("SELECT pg_switch_wal(); CHECKPOINT");
    }
    ASSERT_EQ(db.value("SELECT wal_status FROM pg_replication_slots"), "lost");
    expect_rebuild("slot was lost");
}

TEST_F(Wal, TheServerMustAllowDecoding) {
    restart_with({{"wal_level", "replica"}});
    expect_error(creation(), "55000", "SET wal_level = logical");

    restart_with({{"wal_level", "logical"}, {"max_replication_slots", "1"}});
    db.exec("SELECT pg_create_physical_replication_slot('taken')");
    expect_error(creation(), "53400", "max_replication_slots");
}

TEST_F(Wal, TheAdministratorMustAllowThePlugin) {
    if (db.value("SELECT current_setting('output_plugin_libraries', true) IS NULL") == "t")
        GTEST_SKIP() << "this server allows every plugin";
    restart_with({{"output_plugin_libraries", "pgoutput"}});
    expect_error(creation(), "42501", "output_plugin_libraries");
    EXPECT_EQ(db.value(slot_count), "0");
}

TEST_F(Wal, ASourceMustBeLogged) {
    db.exec("ALTER TABLE usage SET UNLOGGED");
    expect_error(creation(), "55000", "SET LOGGED");
    db.exec("ALTER TABLE usage SET LOGGED");
    db.exec(creation());
    expect_error("ALTER TABLE usage SET UNLOGGED", "55000", "unlogged table");
}

TEST_F(Wal, ANewQueryWithTriggersMayReadAnUnloggedTable) {
    db.exec(R"(
        CREATE UNLOGGED TABLE scratch AS SELECT 1 AS n;
        SELECT rollup.create('tally', 'SELECT count(*) FROM usage', 'manual', 'wal');
        SELECT rollup.create('tally', 'SELECT count(*) FROM scratch', 'manual', 'trigger', replace => true);
        INSERT INTO scratch VALUES (2))");
    EXPECT_EQ(db.value("SELECT method FROM rollup.refresh('tally', 'incremental')"), "delta");
    EXPECT_EQ(db.value("TABLE tally"), "2");
    EXPECT_EQ(db.value("SELECT relreplident FROM pg_class WHERE relname = 'usage'"), "d");
}

TEST_F(Wal, TheCreatorNeedsRights) {
    db.exec(R"(
        CREATE ROLE analyst;
        GRANT CREATE ON SCHEMA public TO analyst;
        GRANT SELECT, TRIGGER ON usage TO analyst;
        SET ROLE analyst)");
    expect_error(creation(), "42501", "ALTER ROLE analyst REPLICATION");

    db.exec("RESET ROLE; ALTER ROLE analyst REPLICATION; ALTER TABLE usage REPLICA IDENTITY FULL; SET ROLE analyst");
    db.exec(creation());
    db.exec("RESET ROLE");
    db.exec(one_write);
    EXPECT_EQ(refreshed(), "delta|1");
}

TEST_F(Wal, NoRefreshRunsWhereItWouldMissChanges) {
    expect_error(creation("totals", "on_commit"), "22023", "on_commit");
    db.exec(creation());
    expect_error("SELECT rollup.alter('totals', refresh => 'on_commit')", "22023", "on_commit");
    expect_error(fmt::format("BEGIN; {}; SELECT rollup.refresh('totals')", one_write), "25000", "Commit first");
    expect_error("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT rollup.refresh('totals')", "25000", "READ COMMITTED");
}

TEST_F(Wal, ARollupDownstreamMayRefreshOnCommit) {
    db.exec(creation("totals", "eager"));
    db.exec(R"(
        CREATE TABLE extras (customer int);
        SELECT rollup.create('listed', 'SELECT customer FROM totals UNION SELECT customer FROM extras', 'on_commit');
        SET statement_timeout = '30s')");
    db.exec("INSERT INTO usage (customer, units) VALUES (777, 1)");
    EXPECT_TRUE(becomes("SELECT count(*) FROM listed WHERE customer = 777", "1"));
    db.exec("INSERT INTO usage (customer, units) VALUES (778, 1); INSERT INTO extras VALUES (779)");
    EXPECT_EQ(db.value("SELECT count(*) FROM listed WHERE customer = 779"), "1");
    db.exec("SELECT rollup.refresh('totals')");
    EXPECT_EQ(db.value("SELECT count(*) FROM listed WHERE customer >= 777"), "3");
}

TEST_F(Wal, WhatATriggerUpstreamWritesIsNotCountedTwice) {
    db.exec(R"(
        CREATE TABLE audit (customer int);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO public.audit VALUES (777); RETURN NULL; END';
        SELECT rollup.create('counts', 'SELECT customer, count(*) FROM usage GROUP BY 1', 'manual');
        CREATE TRIGGER note AFTER INSERT ON counts EXECUTE FUNCTION note())");
    db.exec(
        "SELECT rollup.create('noted', 'SELECT count(*) FROM counts JOIN audit USING (customer)', 'manual', 'wal')");
    db.exec("INSERT INTO usage (customer, units) VALUES (777, 1)");
    expect_error("SELECT rollup.refresh('noted')", "25000", "trigger has written");
    db.exec("SELECT rollup.refresh('counts')");
    db.exec("SELECT rollup.refresh('noted')");
    EXPECT_EQ(db.value("TABLE noted"), "1");
}

}  // namespace
}  // namespace rollup::test
