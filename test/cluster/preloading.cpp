// All but the worker runs without shared_preload_libraries.

#include "cluster/fixture.h"

namespace rollup::test {
namespace {

class NotPreloaded : public ClusterTest {
protected:
    NotPreloaded() : ClusterTest(Settings{{"shared_preload_libraries", ""}}) {}

    bool was_warned() {
        for (const std::string& notice : db.take_notices()) {
            if (notice.starts_with("WARNING") && notice.find("shared_preload_libraries") != std::string::npos)
                return true;
        }
        return false;
    }
};

TEST_F(NotPreloaded, OnlyPoliciesThatNeedTheWorkerWarn) {
    create("by_hand", "manual");
    EXPECT_FALSE(was_warned());
    create("at_once", "eager");
    EXPECT_TRUE(was_warned());
    db.exec("SELECT rollup.alter('by_hand', refresh => '5 minutes')");
    EXPECT_TRUE(was_warned());
}

// The library loads in the midst of these statements, too late for the hooks that their start would have called.
TEST_F(NotPreloaded, ASessionsFirstWriteIsCaptured) {
    create("totals", "manual");
    const std::string write = one_write;
    for (const std::string& first :
         {write, "BEGIN; " + write + "; SAVEPOINT s; " + write + "; ROLLBACK TO s; COMMIT",
          "BEGIN; SAVEPOINT s; " + write + "; ROLLBACK TO s; " + write + "; COMMIT",
          "DO 'BEGIN " + write + "; COMMIT; " + write + "; ROLLBACK; END'", std::string("TRUNCATE usage")}) {
        cluster.connect().exec(first);
        EXPECT_TRUE(is_right("totals_live")) << "after " << first;
        db.exec("SELECT rollup.refresh('totals')");
        EXPECT_TRUE(is_right("totals")) << "after " << first;
    }
}

TEST_F(NotPreloaded, ASessionSeesItsOwnFirstCopy) {
    create("totals", "manual");
    db = cluster.connect();
    db.exec("BEGIN");
    db.copy_in("COPY usage (customer, units) FROM STDIN", "1\t2\n55\t3\n");
    EXPECT_TRUE(is_right("totals_live"));
    db.exec("COMMIT");
    EXPECT_EQ(db.value("SELECT changes FROM rollup.refresh('totals')"), "2");
}

}  // namespace
}  // namespace rollup::test
