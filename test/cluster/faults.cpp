// Whatever stops a refresh, nothing is lost, and rollup.status says what is wrong.

#include <csignal>

#include <fmt/format.h>

#include "cluster/fixture.h"

namespace rollup::test {
namespace {

class Fault : public ClusterTest {
protected:
    ::testing::AssertionResult says(const std::string& name, const std::string& state, const std::string& pattern) {
        return becomes(fmt::format("SELECT state, CASE WHEN last_error ~ {0} THEN {0} ELSE last_error END"
                                   " FROM rollup.status WHERE name = '{1}'::regclass",
                                   quote_literal(pattern), name),
                       state + "|" + pattern);
    }
};

/// A refresh is made to wait at one of its steps, and is ended there.
class Interruption : public Fault, public ::testing::WithParamInterface<const char*> {
protected:
    static constexpr const char* query = "SELECT customer, avg(held(units, 1)) FROM usage GROUP BY 1";
    static constexpr const char* of_both = "SELECT sum(avg) FROM (SELECT avg(units) FROM usage GROUP BY customer) a";

    void SetUp() override {
        db.exec(R"(
            CREATE FUNCTION held(n int, gate int) RETURNS int IMMUTABLE LANGUAGE plpgsql SET lock_timeout = 0
            AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(gate); RETURN n; END';
            CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM public.held(0, TG_ARGV[0]::int); RETURN NULL; END')");
        create("averages", "manual", query);
        create("overall", "manual", "SELECT sum(avg) FROM averages");
        // After the query come the stage, the table, the next rollup's table and the record of the refresh.
        const std::string stage = db.value(
            "SELECT format('rollup_data.%I', min(relname::text)) FROM pg_class"
            " WHERE relname LIKE 'r' || 'averages'::regclass::oid || '_stage%'");
        int gate = 1;
        for (const std::string& table :
             {stage, std::string("averages"), std::string("overall"), std::string("rollup.control")}) {
            db.exec(
                fmt::format("CREATE TRIGGER hold AFTER INSERT OR UPDATE ON {} FOR EACH ROW EXECUTE FUNCTION hold({})",
                            table, ++gate));
        }
    }

    void interrupt(const std::string& how) {
        const std::string waiting = " FROM pg_locks WHERE locktype = 'advisory' AND NOT granted";
        ASSERT_TRUE(becomes("SELECT count(*)" + waiting, "1"));
        const int pid = static_cast<int>(db.number("SELECT pid" + waiting));
        if (how != "kill") {
            // A worker may be back at the same gate at once, in its next transaction.
            const std::string transaction = db.value("SELECT virtualtransaction" + waiting);
            db.exec(fmt::format("SELECT pg_{}_backend({})", how, pid));
            ASSERT_TRUE(
                becomes(fmt::format("SELECT count(*){} AND virtualtransaction = '{}'", waiting, transaction), "0"));
            return;
        }
        ASSERT_EQ(kill(pid, SIGKILL), 0);
        ++expected_crashes;
        ASSERT_TRUE(eventually([&] { return db.error_of("SELECT").has_value(); }));
        cluster.wait_until_ready();
        db = cluster.connect();
    }

    static constexpr int gates = 5;
};

TEST_P(Interruption, LosesNothingOfARefreshByHand) {
    for (int gate = 1; gate <= gates; ++gate) {
        SCOPED_TRACE(gate);
        db.exec(one_write);
        db.exec(fmt::format("SELECT pg_advisory_lock({})", gate));
        Connection victim = cluster.connect();
        victim.send(fmt::format("SELECT rollup.refresh('overall', '{}')", gate % 2 == 0 ? "full" : "incremental"));
        ASSERT_NO_FATAL_FAILURE(interrupt(GetParam()));
        EXPECT_THROW(victim.finish(), SqlError);
        db.exec("SELECT pg_advisory_unlock_all()");
        EXPECT_EQ(status("averages", "state, pending_changes"), fmt::format("pending|{}", gate));
        EXPECT_TRUE(is_right("overall_live", of_both));
    }
    EXPECT_EQ(db.value("SELECT method FROM rollup.refresh('averages', 'incremental')"), "delta");
    EXPECT_TRUE(is_right("averages", query));
}

TEST_P(Interruption, LosesNothingOfTheWorkersRefresh) {
    db.exec("SELECT rollup.alter('averages', 'eager')");
    for (const int gate : {1, 3, 5}) {
        SCOPED_TRACE(gate);
        db.exec(fmt::format("SELECT pg_advisory_lock({})", gate));
        db.exec(one_write);
        ASSERT_NO_FATAL_FAILURE(interrupt(GetParam()));
        db.exec("SELECT pg_advisory_unlock_all()");
        EXPECT_TRUE(is_right("overall_live", of_both));
        EXPECT_TRUE(becomes_right("averages", query));
        EXPECT_TRUE(becomes("SELECT state FROM rollup.status WHERE name = 'averages'::regclass", "fresh"));
    }
}

INSTANTIATE_TEST_SUITE_P(By, Interruption, ::testing::Values("cancel", "terminate", "kill"),
                         [](const auto& way) { return way.param; });

TEST_F(Fault, NoRoomForTemporaryFiles) {
    const std::string query = "SELECT id, units FROM usage";
    create("copy", "eager", query);
    restart_with({{"temp_file_limit", "0"}, {"work_mem", "64kB"}});
    db.exec("SET work_mem = '32MB'; INSERT INTO usage (units) SELECT generate_series(1, 5000)");
    EXPECT_TRUE(says("copy", "failing", "temp_file_limit"));
    EXPECT_TRUE(is_right("copy_live", query));
    db.exec("ALTER SYSTEM SET temp_file_limit = -1");
    db.exec("SELECT pg_reload_conf()");
    EXPECT_TRUE(becomes_right("copy", query));
}

// As on a full disk, where the record of the failure fails too.
TEST_F(Fault, NoRoomForTheRecordOfTheFailure) {
    create("totals", "eager");
    db.exec(R"(
        CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
        CREATE TRIGGER no_room BEFORE INSERT ON rollup.refreshes EXECUTE FUNCTION no_room())");
    db.exec(one_write);
    EXPECT_TRUE(says("totals", "failing", "disk_full"));
    EXPECT_TRUE(is_right("totals_live"));
    db.exec("DROP FUNCTION no_room CASCADE");
    EXPECT_TRUE(becomes("SELECT state, last_error FROM rollup.status", "fresh|"));
    EXPECT_TRUE(is_right("totals"));
}

TEST_F(Fault, NoProcessForTheLauncherOrForAWorker) {
    create("totals", "eager");
    for (const char* processes : {"0", "1"}) {
        restart_with({{"max_worker_processes", processes}, {"max_logical_replication_workers", "0"}});
        db.exec(one_write);
        EXPECT_TRUE(says("totals", "pending", "raise max_worker_processes"));
        EXPECT_TRUE(is_right("totals_live"));
    }
    restart_with({{"max_worker_processes", "2"}});
    EXPECT_TRUE(becomes_right("totals"));
}

TEST_F(Fault, AllWorkersAreBusy) {
    restart_with({{"rollup.max_workers", "1"}});
    db.exec(R"(CREATE TABLE naps (seconds int);
               CREATE FUNCTION nap(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(n); RETURN n; END')");
    create("slow", "eager", "SELECT sum(nap(seconds)) FROM naps");
    create("totals", "eager");
    db.exec("INSERT INTO naps VALUES (600)");
    ASSERT_TRUE(becomes("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'", "1"));
    db.exec(one_write);
    EXPECT_TRUE(says("totals", "pending", "raise rollup.max_workers"));
}

TEST_F(Fault, ALockIsHeldForLong) {
    create("totals", "eager");
    Connection holder = cluster.connect();
    holder.exec("BEGIN; SELECT rollup.refresh('totals')");
    db.exec(one_write);
    EXPECT_TRUE(says("totals", "pending", fmt::format("process {} holds a lock", holder.backend_pid())));
    holder.exec("COMMIT");
    EXPECT_TRUE(becomes_right("totals"));

    holder.exec("BEGIN; LOCK totals");
    db.exec(one_write);
    EXPECT_TRUE(says("totals", "failing", "lock timeout"));
    holder.exec("COMMIT");
    EXPECT_TRUE(becomes_right("totals"));
}

TEST_F(Fault, TheWalCannotBeDecoded) {
    restart_with({{"wal_level", "logical"}});
    db.exec("SELECT rollup.create('totals', " + quote_literal(totals_query) + ", capture => 'wal')");
    ASSERT_TRUE(eventually([&] {
        return !db.error_of(
            "SELECT pg_drop_replication_slot(slot_name), pg_create_physical_replication_slot('other') FROM "
            "pg_replication_slots");
    }));
    db.exec("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name <> 'other'");
    restart_with({{"max_replication_slots", "1"}});
    db.exec(one_write);
    EXPECT_TRUE(says("totals", "failing", "replication slots are in use"));
    db.exec("SELECT pg_drop_replication_slot('other')");
    EXPECT_TRUE(becomes_right("totals"));
    EXPECT_TRUE(becomes("SELECT state FROM rollup.status", "fresh"));
}

TEST_F(Fault, AnOldSnapshotKeepsItsViewAndSlowsNoReader) {
    create("totals", "manual");
    Connection old = cluster.connect();
    old.exec("BEGIN ISOLATION LEVEL REPEATABLE READ");
    const std::string before = old.value("TABLE totals_live ORDER BY 1");
    db.exec(fmt::format("DO $$ BEGIN FOR i IN 1..5000 LOOP {}; COMMIT; END LOOP; END $$", one_write));
    db.exec("SELECT rollup.refresh('totals')");
    db.exec(one_write);
    EXPECT_LT(cluster.connect().number("TABLE totals_live; SELECT pg_stat_get_xact_blocks_fetched(oid) FROM pg_class "
                                       "WHERE oid = 'rollup.log'::regclass"),
              10);
    EXPECT_TRUE(is_right("totals_live"));
    EXPECT_EQ(old.value("TABLE totals_live ORDER BY 1"), before);
}

TEST_F(Fault, APausedRollupsBacklogIsBounded) {
    restart_with({{"rollup.max_backlog", "1MB"}, {"rollup.sweep_interval", "1s"}});
    create("totals", "eager");
    db.exec("SELECT rollup.alter('totals', paused => true)");
    db.exec(one_write);
    const std::string oldest = db.value("SELECT clock_timestamp()");
    db.exec("INSERT INTO usage (customer, units) SELECT n % 7, n FROM generate_series(1, 150000) n");
    EXPECT_TRUE(becomes("SELECT count(*) FROM rollup.log", "1"));
    EXPECT_EQ(status("totals", "state, lag > now() - '" + oldest + "'"), "paused|t");
    EXPECT_TRUE(is_right("totals_live"));
    EXPECT_EQ(db.value("SELECT method FROM rollup.refresh('totals', 'incremental')"), "full");
    EXPECT_EQ(db.number("SELECT count(*) FROM rollup.history WHERE reason ~ 'max_backlog'"), 1);
    EXPECT_TRUE(is_right("totals"));
}

}  // namespace
}  // namespace rollup::test
