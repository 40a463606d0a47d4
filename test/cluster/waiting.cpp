// rollup.wait with a worker, and what else tells a client that a refresh has come.

#include <atomic>

#include "cluster/wal_fixture.h"
#include "support/oracle.h"

namespace rollup::test {
namespace {

class Waiting : public Wal {
protected:
    using Wal::Wal;

    static std::string wait(const std::string& name, const std::string& timeout = "1 minute") {
        return fmt::format("SELECT rollup.wait('{}', '{}')", name, timeout);
    }

    /// Starts the wait in another session, and returns once that sleeps.
    void start_waiting(Connection& waiter, const std::string& name) {
        waiter.send(wait(name));
        ASSERT_TRUE(becomes(fmt::format("SELECT wait_event FROM pg_stat_activity WHERE pid = {}", waiter.backend_pid()),
                            "Extension"));
    }

    void expect_own_writes(const std::string& name, Connection& reader) {
        for (int round = 0; round < 5; ++round) {
            db.exec("INSERT INTO usage (customer, units) VALUES (777, 1)");
            ASSERT_EQ(reader.value(wait(name)), "t") << name;
            EXPECT_EQ(reader.value("SELECT calls FROM " + name + " WHERE customer = 777"),
                      db.value("SET rollup.rewrite = off; SELECT count(*) FROM usage WHERE customer = 777"))
                << name;
        }
    }
};

TEST_F(Waiting, ShowsEachCommitUnderEveryPolicyWhileOthersWrite) {
    db.exec("CREATE FUNCTION one() RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN 1; END'");
    create("eagerly", "eager");
    create("hourly", "1 hour");
    create("lazily", "lazy");
    create("at_commit", "on_commit");
    create("in_full", "1 hour", "SELECT customer, count(*) AS calls FROM usage TABLESAMPLE SYSTEM (100) GROUP BY 1");
    create("unwatched", "1 hour", "SELECT customer, sum(one()) AS calls FROM usage GROUP BY 1");
    db.exec(creation("decoded", "1 hour"));
    create("middle", "lazy", "SELECT customer, calls FROM decoded");
    create("last", "1 hour",
           "SELECT customer, h.calls FROM hourly h JOIN middle m USING (customer) WHERE h.calls = m.calls");
    std::atomic<bool> has_ended = false;
    std::thread load([&] {
        for (Connection writer = cluster.connect(); !has_ended;) writer.exec(one_write);
    });
    for (const char* name : {"eagerly", "hourly", "lazily", "at_commit", "in_full", "unwatched", "decoded", "last"})
        expect_own_writes(name, db);
    has_ended = true;
    load.join();
}

TEST_F(Waiting, HasAPendingRebuildDoneAndIsNotHeldUpByAnOpenWriter) {
    create("totals", "1 hour");
    db.exec(std::string("TRUNCATE usage; ") + one_write);
    Connection open = cluster.connect();
    open.exec(std::string("BEGIN; ") + one_write);
    EXPECT_EQ(db.value(wait("totals")), "t");
    EXPECT_TRUE(is_right("totals"));
}

TEST_F(Waiting, LeavesAManualRollupToItsOwnerAndCanBeCancelled) {
    create("totals", "manual");
    create("total", "eager", "SELECT sum(calls) FROM totals");
    db.exec(one_write);
    EXPECT_EQ(db.value(wait("total", "50 ms")), "f");
    Connection waiter = cluster.connect();
    start_waiting(waiter, "total");
    db.exec(fmt::format("SELECT pg_cancel_backend({})", waiter.backend_pid()));
    EXPECT_THROW(waiter.finish(), SqlError);

    start_waiting(waiter, "total");
    // A change of capture copies the pending changes, under a later transaction's id.
    db.exec("SELECT rollup.alter('totals', capture => 'wal')");
    let_the_worker_pass();
    EXPECT_TRUE(waiter.busy());
    db.exec("SELECT rollup.refresh('totals')");
    EXPECT_EQ(waiter.finish().rows.at(0).at(0), "t");
    EXPECT_EQ(db.value("TABLE total"), "101");
}

TEST_F(Waiting, EndsAtTheTimeoutBehindALockOrAFailure) {
    create("ratios", "1 hour", "SELECT sum(100 / units) FROM usage");
    db.exec("INSERT INTO usage (customer, units) VALUES (1, 0)");
    Connection holder = cluster.connect();
    holder.exec("BEGIN; LOCK usage");
    EXPECT_EQ(db.value(wait("ratios", "50 ms")), "f");
    holder.exec("COMMIT");
    EXPECT_EQ(db.value(wait("ratios", "50 ms")), "f");
    EXPECT_TRUE(becomes("SELECT last_error FROM rollup.status", "division by zero"));
    EXPECT_NE(cluster.log().find("rollup.culprits('public.ratios')"), std::string::npos);
    db.exec("DELETE FROM usage WHERE id IN (SELECT (data->>'id')::int FROM rollup.culprits('ratios'))");
    EXPECT_EQ(db.value(wait("ratios")), "t");
}

TEST_F(Waiting, OnAStandbyFollowsThePrimarysRefreshes) {
    create("totals", "manual");
    db.exec(creation("decoded"));
    const Cluster standby(StandbyOf{cluster});
    Connection follower = standby.connect();
    Connection open = cluster.connect();
    open.exec(std::string("BEGIN; ") + one_write);
    db.exec(one_write);
    ASSERT_TRUE(eventually([&] { return follower.value("SELECT count(*) FROM usage") == "101"; }));
    for (const char* name : {"totals", "decoded"}) {
        EXPECT_EQ(follower.value(wait(name, "50 ms")), "f");
        db.exec(fmt::format("SELECT rollup.refresh('{}')", name));
        EXPECT_EQ(follower.value(wait(name)), "t");
        EXPECT_EQ(difference(follower, name, totals_query), "");
    }
}

TEST_F(Waiting, ATriggerNotifiesOfTheWorkersRefresh) {
    create("totals", "eager");
    db.exec("CREATE TRIGGER changed AFTER INSERT OR UPDATE OR DELETE ON totals EXECUTE FUNCTION rollup.notify()");
    const std::string heard = cluster.client("psql", {"-X", "-d", cluster.conninfo(), "-c", "LISTEN totals", "-c",
                                                      one_write, "-c", wait("totals"), "-c", "SELECT pg_sleep(0.5)"});
    EXPECT_NE(heard.find(R"("totals" with payload "public.totals")"), std::string::npos) << heard;
}

class WaitingWithoutWorker : public Waiting {
protected:
    WaitingWithoutWorker() : Waiting("") {}
};

TEST_F(WaitingWithoutWorker, SeesAnotherSessionsRefreshAndHasTheWalDecoded) {
    db.exec(creation());
    EXPECT_EQ(db.value(wait("totals")), "t");
    db.exec(one_write);
    EXPECT_EQ(db.value(wait("totals", "50 ms")), "f");
    Connection waiter = cluster.connect();
    start_waiting(waiter, "totals");
    db.exec("SELECT rollup.refresh('totals')");
    EXPECT_EQ(waiter.finish().rows.at(0).at(0), "t");
}

}  // namespace
}  // namespace rollup::test
