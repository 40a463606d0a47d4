// The worker's part in chains of rollups, and in the policies lazy and on_commit.

#include "cluster/fixture.h"

namespace rollup::test {
namespace {

using Pipeline = ClusterTest;
using Lazy = ClusterTest;
using OnCommit = ClusterTest;

constexpr const char* overall_query = "SELECT sum(calls) AS calls, sum(units) AS units FROM totals";
constexpr const char* overall_from_usage = "SELECT sum(1::int8) AS calls, sum(units)::numeric AS units FROM usage";

TEST_F(Pipeline, AnEagerChainFollowsTheBaseTable) {
    create("totals", "eager");
    create("overall", "eager", overall_query);
    create("copied", "eager", "TABLE overall");
    for (const char* write : {one_write, "DELETE FROM usage WHERE customer = 3", "TRUNCATE usage", one_write}) {
        db.exec(write);
        ASSERT_TRUE(becomes_right("copied", overall_from_usage)) << "after " << write;
    }
}

TEST_F(Pipeline, AnEagerRollupPullsASlowerOneAlong) {
    create("totals", "1 hour");
    create("overall", "eager", overall_query);
    db.exec(one_write);
    EXPECT_TRUE(becomes_right("overall", overall_from_usage));
    EXPECT_TRUE(is_right("totals"));
}

TEST_F(Pipeline, TheWorkerLeavesAManualUpstreamAlone) {
    create("totals", "manual");
    create("overall", "eager", overall_query);
    db.exec(one_write);
    let_the_worker_pass();
    EXPECT_EQ(status("totals", "pending_changes"), "1");
    EXPECT_EQ(status("overall", "state, lag > '0'"), "pending|t");
    EXPECT_TRUE(is_right("overall_live", overall_from_usage));

    db.exec("SELECT rollup.refresh('totals')");
    EXPECT_TRUE(becomes_right("overall", overall_from_usage));
}

TEST_F(Pipeline, TheWorkerLeavesAPausedUpstreamAlone) {
    create("totals", "eager");
    create("overall", "eager", overall_query);
    db.exec("SELECT rollup.alter('totals', paused => true)");
    db.exec(one_write);
    let_the_worker_pass();
    EXPECT_EQ(status("totals", "pending_changes"), "1");

    db.exec("SELECT rollup.alter('totals', paused => false)");
    EXPECT_TRUE(becomes_right("overall", overall_from_usage));
}

TEST_F(Pipeline, TheWorkerDoesTheFirstFill) {
    db.exec("SELECT rollup.create('totals', " + quote_literal(totals_query) + ", '1 hour', populate => false)");
    EXPECT_TRUE(becomes_right("totals"));
}

TEST_F(Lazy, WaitsForAReadOfTheLiveViewEachTime) {
    create("totals", "lazy");
    for (int round = 0; round < 2; ++round) {
        db.exec(one_write);
        db.exec("TABLE totals");
        let_the_worker_pass();
        ASSERT_EQ(status("totals", "state, pending_changes"), "pending|1");

        ASSERT_TRUE(is_right("totals_live"));
        ASSERT_TRUE(becomes_right("totals"));
    }
}

TEST_F(Lazy, AReadOnlyTransactionThatRollsBackCounts) {
    create("totals", "lazy");
    db.exec(one_write);
    cluster.connect().exec("BEGIN READ ONLY; TABLE totals_live; ROLLBACK");
    EXPECT_TRUE(becomes_right("totals"));
}

TEST_F(Lazy, AReadAtTheEndOfAChainRefreshesAllOfIt) {
    create("totals", "lazy");
    create("overall", "lazy", overall_query);
    db.exec(one_write);
    ASSERT_TRUE(is_right("overall_live", overall_from_usage));
    EXPECT_TRUE(becomes_right("overall", overall_from_usage));
    EXPECT_TRUE(is_right("totals"));
}

TEST_F(OnCommit, APreparedWriterLeavesItToTheWorker) {
    create("totals", "on_commit");
    db.exec(std::string("BEGIN; ") + one_write + "; PREPARE TRANSACTION 'write'");
    // A prepared refresh would hold the rollup's lock against every other writer.
    db.exec("SET lock_timeout = '30s'");
    db.exec(one_write);
    let_the_worker_pass();
    EXPECT_EQ(db.value("SELECT sum(calls) FROM totals"), "101");

    cluster.connect().exec("COMMIT PREPARED 'write'");
    EXPECT_TRUE(becomes("SELECT sum(calls) FROM totals", "102"));
}

TEST_F(OnCommit, AWriterWithAnOldSnapshotLeavesItToTheWorker) {
    create("totals", "on_commit");
    for (const std::string level : {"REPEATABLE READ", "SERIALIZABLE"}) {
        Connection old = cluster.connect();
        old.exec("BEGIN ISOLATION LEVEL " + level + "; " + one_write);
        db.exec(one_write);
        old.exec("COMMIT");
        ASSERT_TRUE(becomes_right("totals")) << level;
    }
}

TEST_F(OnCommit, AnEagerRollupFollowsIt) {
    create("totals", "on_commit");
    create("overall", "eager", overall_query);
    db.exec(one_write);
    EXPECT_TRUE(is_right("totals"));
    EXPECT_TRUE(becomes_right("overall", overall_from_usage));
}

}  // namespace
}  // namespace rollup::test
