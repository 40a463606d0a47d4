// Pending changes outlive the server, and the worker finds them with no commit to wake it.

#include <csignal>

#include "cluster/fixture.h"

namespace rollup::test {
namespace {

class Restart : public ClusterTest {
protected:
    /// Starts the stopped server, with or without a worker.
    void start_with(const std::string& preloaded) {
        cluster.configure({{"shared_preload_libraries", preloaded}});
        cluster.start();
        db = cluster.connect();
    }
};

TEST_F(Restart, TheWorkerFindsWhatWasWrittenWhileItWasAway) {
    create("totals", "eager");
    cluster.stop();
    start_with("");
    db.exec(one_write);
    ASSERT_EQ(status("totals", "state"), "pending");

    cluster.stop();
    start_with("rollup");
    EXPECT_TRUE(becomes_right("totals"));
}

TEST_F(Restart, ACrashKeepsCommittedChangesAndNoOthers) {
    create("totals", "manual");
    db.exec("UPDATE usage SET units = 0 WHERE id <= 10");
    Connection doomed = cluster.connect();
    doomed.exec("BEGIN; DELETE FROM usage WHERE id > 50; SELECT rollup.refresh('totals')");
    // This commit also flushes the open transaction's WAL, so recovery replays it.
    db.exec(one_write);

    cluster.crash();
    start_with("rollup");
    EXPECT_TRUE(is_right("totals_live"));
    EXPECT_EQ(db.value("SELECT method, changes FROM rollup.refresh('totals', 'incremental')"), "delta|21");
    EXPECT_TRUE(is_right("totals"));
}

TEST_F(Restart, APreparedWriteOutlivesACrash) {
    create("totals", "eager");
    db.exec(std::string("BEGIN; ") + one_write + "; PREPARE TRANSACTION 'write'");
    cluster.crash();
    start_with("rollup");
    db.exec(one_write);
    ASSERT_TRUE(becomes_right("totals"));

    db.exec("COMMIT PREPARED 'write'");
    EXPECT_TRUE(becomes("SELECT sum(calls) FROM totals", "102"));
}

TEST_F(Restart, TheWorkerReturnsAfterABackendIsKilled) {
    create("totals", "eager");
    db.exec(one_write);
    expected_crashes = 1;
    ASSERT_EQ(kill(db.backend_pid(), SIGKILL), 0);
    ASSERT_TRUE(eventually([&] { return cluster.crashed_processes() == 1; }));
    cluster.wait_until_ready();

    db = cluster.connect();
    db.exec(one_write);
    EXPECT_TRUE(becomes_right("totals"));
}

}  // namespace
}  // namespace rollup::test
