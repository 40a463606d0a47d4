// One rollup that fails or hangs is its own problem.

#include "cluster/fixture.h"

namespace rollup::test {
namespace {

constexpr const char* ratios_query = "SELECT customer, sum(100 / units) AS ratio FROM usage GROUP BY customer";

class FailingRefresh : public ClusterTest {
protected:
    void SetUp() override {
        create("ratios", "eager", ratios_query);
        db.exec("INSERT INTO usage (customer, units) VALUES (1, 0)");
        ASSERT_TRUE(becomes("SELECT state FROM rollup.status", "failing"));
    }
};

TEST_F(FailingRefresh, ShowsInStatusAndHistory) {
    EXPECT_EQ(status("ratios", "last_error ~ 'division by zero', errors > 0, pending_changes"), "t|t|1");
    EXPECT_GT(db.number("SELECT count(*) FROM rollup.history WHERE error ~ 'division by zero'"), 0);
}

TEST_F(FailingRefresh, BacksOff) {
    const std::string failures = "FROM rollup.history WHERE error IS NOT NULL";
    ASSERT_TRUE(becomes("SELECT count(*) >= 2 " + failures, "t"));
    // Planned waits are compared with each other, so the speed of the machine does not matter.
    const std::string wait_ahead = "extract(epoch FROM next_refresh_at - (SELECT max(started_at) " + failures + "))";
    const std::string earlier_wait = status("ratios", wait_ahead);
    ASSERT_NE(earlier_wait, "");
    EXPECT_TRUE(becomes("SELECT " + wait_ahead + " > 1.2 * " + earlier_wait + " FROM rollup.status", "t"));
}

TEST_F(FailingRefresh, IsNotRetriedForEveryCommit) {
    create("totals", "eager");
    constexpr int writes = 20;
    for (int i = 0; i < writes; ++i) {
        db.exec(one_write);
        ASSERT_TRUE(becomes_right("totals"));
    }
    EXPECT_LT(std::stoi(status("ratios", "errors")), writes);
}

TEST_F(FailingRefresh, RecoversOnceTheDataIsMended) {
    db.exec("UPDATE usage SET units = 4 WHERE units = 0");
    ASSERT_TRUE(becomes_right("ratios", ratios_query));
    EXPECT_TRUE(becomes("SELECT state, errors FROM rollup.status", "fresh|0"));
}

class SlowRefresh : public ClusterTest {
protected:
    static constexpr const char* gated_query = "SELECT customer, sum(gate(units)) AS units FROM usage GROUP BY 1";

    // The refresh of `gated` hangs for as long as the keeper holds its lock.
    void SetUp() override {
        db.exec(R"(CREATE FUNCTION gate(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql
                   AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN n; END')");
        create("gated", "eager", gated_query);
        create("totals", "eager");
        keeper.exec("SELECT pg_advisory_lock(1)");
        db.exec(one_write);
        ASSERT_TRUE(becomes("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted", "1"));
    }

    Connection keeper = cluster.connect();
};

TEST_F(SlowRefresh, HoldsUpNoOtherRollup) {
    for (int round = 0; round < 3; ++round) {
        db.exec(one_write);
        ASSERT_TRUE(becomes_right("totals"));
    }
    EXPECT_EQ(db.value("SELECT sum(units) FROM gated"), "5050");

    keeper.exec("SELECT pg_advisory_unlock(1)");
    EXPECT_TRUE(becomes_right("gated", gated_query));
}

TEST_F(SlowRefresh, IsDoneAgainAfterItsWorkerIsTerminated) {
    EXPECT_EQ(
        db.value("SELECT pg_terminate_backend(pid, 30000) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"),
        "t");
    keeper.exec("SELECT pg_advisory_unlock(1)");
    EXPECT_TRUE(becomes_right("gated", gated_query));
}

TEST_F(SlowRefresh, IsAppliedOnceAfterACrashInItsMidst) {
    cluster.crash();
    cluster.start();
    db = cluster.connect();
    EXPECT_TRUE(is_right("gated_live", gated_query));
    EXPECT_TRUE(becomes_right("gated", gated_query));
}

}  // namespace
}  // namespace rollup::test
