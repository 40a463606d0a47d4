// The worker serves every database and stands in the way of none.

#include "cluster/fixture.h"

namespace rollup::test {
namespace {

class Databases : public ClusterTest {
protected:
    // Leaves `db` in the database `postgres`, and a worker that has just been busy in `app`.
    void SetUp() override {
        db.exec("CREATE DATABASE app");
        db = cluster.connect("app");
        set_up_database(db);
        create("totals", "eager");
        db.exec(one_write);
        ASSERT_TRUE(becomes_right("totals"));
        db = cluster.connect();
    }

    ::testing::AssertionResult is_served(const std::string& database) {
        db = cluster.connect(database);
        db.exec(one_write);
        return becomes_right("totals");
    }
};

TEST_F(Databases, OneCanBeDroppedAndTheOthersGoOn) {
    create("totals", "eager");
    db.exec("DROP DATABASE app");
    EXPECT_TRUE(is_served("postgres"));
}

TEST_F(Databases, ACopyIsServedLikeItsOriginal) {
    db.exec("CREATE DATABASE copy TEMPLATE app");
    EXPECT_TRUE(is_served("copy"));
    EXPECT_TRUE(is_served("app"));
}

TEST_F(Databases, OneCanBeRenamed) {
    db.exec("ALTER DATABASE app RENAME TO renamed");
    EXPECT_TRUE(is_served("renamed"));
}

TEST_F(Databases, TheExtensionCanBeDroppedAndCreatedAgain) {
    db = cluster.connect("app");
    db.exec("SELECT rollup.drop('totals'); DROP TABLE usage");
    db.exec("DROP EXTENSION rollup");
    set_up_database(db);
    create("totals", "eager");
    EXPECT_TRUE(is_served("app"));
}

}  // namespace
}  // namespace rollup::test
