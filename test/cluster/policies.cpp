// When the worker refreshes, and when it does not.

#include "cluster/fixture.h"

namespace rollup::test {
namespace {

using Policy = ClusterTest;

TEST_F(Policy, EagerFollowsEveryKindOfWrite) {
    create("totals", "eager");
    for (const char* write : {one_write, "UPDATE usage SET customer = 77 WHERE id < 5",
                              "DELETE FROM usage WHERE customer = 3", "TRUNCATE usage", one_write}) {
        db.exec(write);
        ASSERT_TRUE(becomes_right("totals")) << "after " << write;
    }
    EXPECT_EQ(status("totals", "state, pending_changes, errors"), "fresh|0|0");
}

TEST_F(Policy, EagerPicksUpATransactionThatCommitsLate) {
    create("totals", "eager");
    Connection late = cluster.connect();
    late.exec("BEGIN; INSERT INTO usage (customer, units) VALUES (42, 1)");
    db.exec(one_write);
    ASSERT_TRUE(becomes_right("totals"));

    late.exec("COMMIT");
    EXPECT_TRUE(becomes_right("totals"));
}

TEST_F(Policy, EagerPicksUpCommitPrepared) {
    create("totals", "eager");
    db.exec(std::string("BEGIN; ") + one_write + "; PREPARE TRANSACTION 'write'");
    let_the_worker_pass();
    EXPECT_EQ(db.value("SELECT sum(calls) FROM totals"), "100");

    cluster.connect().exec("COMMIT PREPARED 'write'");
    EXPECT_TRUE(becomes("SELECT sum(calls) FROM totals", "101"));
}

TEST_F(Policy, AShortIntervalComesRoundAgain) {
    create("totals", "1 second");
    for (int round = 0; round < 2; ++round) {
        db.exec(one_write);
        ASSERT_TRUE(becomes_right("totals"));
    }
}

TEST_F(Policy, ALongIntervalWaitsUntilItIsShortened) {
    create("totals", "1 hour");
    db.exec(one_write);
    let_the_worker_pass();
    EXPECT_EQ(status("totals", "state, next_refresh_at > now() + '50 minutes'"), "pending|t");

    db.exec("SELECT rollup.alter('totals', refresh => '1 second')");
    EXPECT_TRUE(becomes_right("totals"));
}

TEST_F(Policy, ManualIsLeftToTheUser) {
    create("totals", "manual");
    db.exec(one_write);
    let_the_worker_pass();
    EXPECT_EQ(status("totals", "state, pending_changes"), "pending|1");
    EXPECT_TRUE(is_right("totals_live"));

    db.exec("SELECT rollup.alter('totals', refresh => 'eager')");
    EXPECT_TRUE(becomes_right("totals"));
}

TEST_F(Policy, APausedRollupCapturesAndCatchesUpLater) {
    create("totals", "eager");
    db.exec("SELECT rollup.alter('totals', paused => true)");
    db.exec(one_write);
    let_the_worker_pass();
    EXPECT_EQ(status("totals", "state, pending_changes"), "paused|1");
    EXPECT_TRUE(is_right("totals_live"));

    db.exec("SELECT rollup.alter('totals', paused => false)");
    EXPECT_TRUE(becomes_right("totals"));
}

}  // namespace
}  // namespace rollup::test
