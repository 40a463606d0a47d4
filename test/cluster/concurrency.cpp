// Stored plus pending equals the query, under every snapshot that a race can produce.

#include <atomic>
#include <thread>

#include "cluster/fixture.h"

namespace rollup::test {
namespace {

/// Repeats a statement in a session of its own until it is stopped or fails.
class Load {
public:
    Load(const Cluster& cluster, const std::string& sql)
        : connection_(cluster.connect()), thread_([this, sql](const std::stop_token& stop) {
              for (; !stop.stop_requested() && !failed_; ++rounds_) {
                  if (const auto error = connection_.error_of(sql)) {
                      ADD_FAILURE() << sql << "\n" << error->what();
                      failed_ = true;
                  }
              }
          }) {}

    bool has_done(int rounds) const { return failed_ || rounds_ >= rounds; }

private:
    Connection connection_;
    std::atomic<int> rounds_ = 0;
    std::atomic<bool> failed_ = false;
    std::jthread thread_;
};

class Concurrency : public ClusterTest, public ::testing::WithParamInterface<const char*> {};

TEST_P(Concurrency, LiveReadsAreExactAmidWritersAndRefreshes) {
    create("totals", "eager");
    {
        // Each writer keeps to rows of its own, so any deadlock would be the extension's.
        const Load inserts(cluster, R"(
            BEGIN;
            INSERT INTO usage (customer, units) SELECT random() * 30, random() * 9 FROM generate_series(1, 3);
            SAVEPOINT s; INSERT INTO usage (customer, units) VALUES (99, 1); ROLLBACK TO s;
            SELECT pg_sleep(random() / 200);
            COMMIT)");
        const Load updates(cluster, R"(
            UPDATE usage SET customer = random() * 30 WHERE id = (SELECT (random() * 100)::int);
            SELECT pg_sleep(0.001))");
        const Load deletes(cluster, "DELETE FROM usage WHERE id > 100 AND random() < 0.1; SELECT pg_sleep(0.002)");
        const Load refreshes(cluster, "SELECT rollup.refresh('totals', 'incremental'); SELECT pg_sleep(0.002)");
        const Load rebuilds(cluster, "SELECT rollup.refresh('totals', 'full'); SELECT pg_sleep(0.01)");

        for (int reads = 0; reads < 100 || !inserts.has_done(200) || !refreshes.has_done(50) || !rebuilds.has_done(10);
             ++reads) {
            db.exec(std::string("BEGIN READ ONLY, ISOLATION LEVEL ") + GetParam());
            // The second read is under a snapshot that has aged, where the isolation level keeps one.
            ASSERT_TRUE(is_right("totals_live"));
            ASSERT_TRUE(is_right("totals_live"));
            db.exec("COMMIT");
        }
    }
    EXPECT_TRUE(becomes_right("totals"));
    EXPECT_EQ(db.value("SELECT * FROM rollup.verify('totals')"), "");
    EXPECT_EQ(db.value("SELECT error FROM rollup.history WHERE error IS NOT NULL"), "");
}

INSTANTIATE_TEST_SUITE_P(Reader, Concurrency, ::testing::Values("READ COMMITTED", "REPEATABLE READ"));

}  // namespace
}  // namespace rollup::test
