// A cron line as the policy makes a pg_cron job, which follows the rollup. pg_cron is optional.

#include "cluster/fixture.h"

namespace rollup::test {
namespace {

constexpr const char* once_a_year = "0 0 1 1 *";

class CronMissing : public ClusterTest {
protected:
    static std::string refusal(Connection& connection) {
        const auto error =
            connection.error_of("SELECT rollup.create('totals', " + quote_literal(totals_query) + ", '5 4 * * *')");
        EXPECT_EQ(connection.value("SELECT to_regclass('totals')"), "");
        return error ? error->what() : "no error";
    }
};

class Cron : public CronMissing {
protected:
    void SetUp() override {
        if (!db.offers("pg_cron")) {
            GTEST_SKIP() << "pg_cron is not installed";
        }
        // By default a job connects over TCP, where this server does not listen.
        restart_with({{"shared_preload_libraries", "rollup, pg_cron"}, {"cron.use_background_workers", "on"}});
        db.exec("CREATE EXTENSION pg_cron");
    }

    std::string schedules() { return db.value("SELECT schedule FROM cron.job ORDER BY 1"); }
    void run_the_job() { db.exec(db.value("SELECT command FROM cron.job")); }
};

TEST_F(CronMissing, TheErrorSaysHowToInstallIt) {
    const std::string error = refusal(db);
    for (const char* step : {"shared_preload_libraries", "cron.database_name = 'postgres'", "CREATE EXTENSION pg_cron"})
        EXPECT_NE(error.find(step), std::string::npos) << error;
}

TEST_F(Cron, TheJobFollowsItsOwnersName) {
    const std::string role = "SELECT username FROM cron.job";
    db.exec(
        "CREATE ROLE earlier; CREATE ROLE later; GRANT ALL ON SCHEMA cron, public TO earlier; GRANT ALL ON usage TO "
        "earlier");
    db.exec("SET ROLE earlier");
    create("totals", once_a_year);
    db.exec("RESET ROLE; REASSIGN OWNED BY earlier TO later");
    EXPECT_EQ(db.value(role), "later");
    db.exec("ALTER ROLE later RENAME TO \"Latest\"");
    EXPECT_EQ(db.value(role), "Latest");
    cluster.connect("template1").exec("ALTER ROLE \"Latest\" RENAME TO last");
    EXPECT_TRUE(becomes(role, "last"));
}

TEST_F(Cron, TheErrorSaysToCreateTheExtension) {
    db.exec("DROP EXTENSION pg_cron");
    const std::string error = refusal(db);
    EXPECT_NE(error.find("Run CREATE EXTENSION pg_cron"), std::string::npos) << error;
}

TEST_F(Cron, TheErrorInAnotherDatabaseGivesACallThatWorks) {
    db.exec("CREATE DATABASE other");
    Connection other = cluster.connect("other");
    set_up_database(other);
    const std::string error = refusal(other);
    const size_t call = error.find("SELECT cron.schedule_in_database");
    ASSERT_NE(call, std::string::npos) << error;
    db.exec(error.substr(call, error.find(';', call) - call));
    EXPECT_EQ(db.value("SELECT schedule, database FROM cron.job"), "5 4 * * *|other");
}

TEST_F(Cron, TheJobFollowsTheRollup) {
    create("totals", once_a_year);
    EXPECT_EQ(schedules(), once_a_year);
    db.exec("SELECT rollup.alter('totals', refresh => '0 0 2 2 *')");
    EXPECT_EQ(schedules(), "0 0 2 2 *");
    db.exec("SELECT rollup.alter('totals', refresh => 'manual')");
    EXPECT_EQ(schedules(), "");
    db.exec("SELECT rollup.create('totals', 'SELECT count(*) FROM usage', '0 0 3 3 *', replace => true)");
    EXPECT_EQ(schedules(), "0 0 3 3 *");
    db.exec("BEGIN; SELECT rollup.drop('totals'); ROLLBACK");
    EXPECT_EQ(schedules(), "0 0 3 3 *");
    db.exec("SELECT rollup.drop('totals')");
    EXPECT_EQ(schedules(), "");
}

TEST_F(Cron, TheJobGoesWithTheSource) {
    create("totals", once_a_year);
    db.exec("DROP TABLE usage CASCADE");
    EXPECT_EQ(schedules(), "");
}

TEST_F(Cron, ABadLineLeavesNothingBehind) {
    EXPECT_THROW(create("totals", "every day at high noon"), SqlError);
    EXPECT_EQ(db.value("SELECT to_regclass('totals')"), "");
    EXPECT_EQ(schedules(), "");
}

TEST_F(Cron, ANameMayNeedQuotingAndMayChange) {
    const std::string name = R"("My Schema"."it's ""odd""; $$")";
    db.exec(R"(CREATE SCHEMA "My Schema")");
    db.exec("SELECT rollup.create(" + quote_literal(name) + ", " + quote_literal(totals_query) + ", '0 0 2 2 *')");
    db.exec("SELECT rollup.alter(" + quote_literal(name) + ", refresh => " + quote_literal(once_a_year) + ")");
    EXPECT_EQ(schedules(), once_a_year);
    db.exec(one_write);
    run_the_job();
    EXPECT_TRUE(is_right(name));

    db.exec("ALTER TABLE " + name + " RENAME TO renamed");
    db.exec(one_write);
    run_the_job();
    EXPECT_TRUE(is_right(R"("My Schema".renamed)"));
    db.exec(R"(SELECT rollup.drop('"My Schema".renamed'))");
    EXPECT_EQ(schedules(), "");
}

TEST_F(Cron, TheJobBelongsToTheOwner) {
    db.exec(R"(
        CREATE ROLE analyst LOGIN;
        GRANT SELECT, TRIGGER ON usage TO analyst;
        GRANT CREATE ON SCHEMA public TO analyst;
        GRANT USAGE ON SCHEMA cron TO analyst;
        SET ROLE analyst)");
    create("totals", once_a_year);
    db.exec("RESET ROLE; SELECT rollup.alter('totals', refresh => '0 0 2 2 *')");
    EXPECT_EQ(db.value("SELECT username, schedule FROM cron.job"), "analyst|0 0 2 2 *");
}

TEST_F(Cron, TheJobSkipsAPausedRollupAndRecordsAFailure) {
    create("totals", once_a_year, "SELECT sum(100 / units) FROM usage");
    db.exec("INSERT INTO usage (units) VALUES (0); SELECT rollup.alter('totals', paused => true)");
    run_the_job();
    EXPECT_EQ(status("totals", "state, errors"), "paused|0");
    db.exec("SELECT rollup.alter('totals', paused => false)");
    run_the_job();
    EXPECT_EQ(status("totals", "state, errors, last_error ~ 'division by zero'"), "failing|1|t");
    db.exec("DELETE FROM usage WHERE units = 0");
    run_the_job();
    EXPECT_EQ(status("totals", "state, errors"), "fresh|0");
}

// pg_cron starts its jobs on the minute.
TEST_F(Cron, ARealRunRefreshes) {
    create("totals", "* * * * *");
    db.exec(one_write);
    const auto has_run = [&] {
        return db.number("SELECT count(*) FROM cron.job_run_details WHERE status = 'succeeded'") > 0;
    };
    EXPECT_TRUE(eventually([&] { return has_run() && is_right("totals"); }, std::chrono::minutes(3)));
}

}  // namespace
}  // namespace rollup::test
