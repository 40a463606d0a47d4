// What the server allows and a rollup must not assume away.

#include <fmt/format.h>

#include "cluster/fixture.h"

namespace rollup::test {
namespace {

class Assumption : public ClusterTest {
protected:
    std::string method(const std::string& name = "totals") {
        return db.value("SELECT method FROM rollup.refresh('" + name + "', 'incremental')");
    }

    /// A snapshot in `db` that shows the row with id 1, which another transaction has then deleted.
    void lose_a_row_behind_the_snapshot() {
        db.exec("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
        cluster.connect().exec("DELETE FROM usage WHERE id = 1");
    }

    const std::string insert_again = "INSERT INTO usage OVERRIDING SYSTEM VALUE VALUES (1, 7, 7)";
};

TEST_F(Assumption, AConcurrentReindexLosesNoChange) {
    create("totals", "manual");
    const Result tables = db.exec(
        "SELECT DISTINCT indrelid::regclass FROM pg_index JOIN pg_class c ON c.oid = indrelid"
        " WHERE relnamespace::regnamespace::text LIKE 'rollup%' OR relname = 'totals'");
    for (const Row& table : tables.rows) {
        Connection report = cluster.connect();
        Connection reindexer = cluster.connect();
        report.exec("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
        reindexer.send("REINDEX TABLE CONCURRENTLY " + table[0].value());
        ASSERT_TRUE(becomes("SELECT phase FROM pg_stat_progress_create_index", "waiting for old snapshots"));
        db.exec(one_write);
        EXPECT_EQ(method(), "delta");
        db.exec("INSERT INTO usage (customer, units) SELECT max(id), 1 FROM usage");
        report.exec("COMMIT");
        reindexer.finish();
        EXPECT_EQ(method(), "delta");
        EXPECT_TRUE(is_right("totals")) << table[0].value();
    }
}

TEST_F(Assumption, OneSnapshotMaySeeAKeyTwice) {
    const std::string query = "SELECT id, units, count(*) OVER () FROM usage";
    create("numbered", "manual", query);
    create("totals", "manual");
    lose_a_row_behind_the_snapshot();
    db.exec(insert_again);
    EXPECT_TRUE(is_right("numbered_live", query));
    EXPECT_EQ(method(), "delta") << "a plan that reads no key is not affected";
    const auto error = db.error_of("SELECT rollup.refresh('numbered')");
    EXPECT_EQ(error ? error->sqlstate() : "", "40001");
    db.exec("ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ");
    db.exec(insert_again);
    EXPECT_EQ(method("numbered"), "recompute");
    EXPECT_TRUE(is_right("numbered", query));
}

TEST_F(Assumption, ASnapshotMayBeOlderThanAKey) {
    db.exec(std::string("ALTER TABLE usage DROP CONSTRAINT usage_pkey; ") + insert_again);
    create("copies", "manual", "TABLE usage");
    db.exec("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    cluster.connect().exec("DELETE FROM usage WHERE id = 1; CREATE UNIQUE INDEX ON usage (id)");
    const auto error = db.error_of("SELECT rollup.refresh('copies', 'full')");
    EXPECT_EQ(error ? error->sqlstate() : "", "40001");
}

TEST_F(Assumption, AFullRefreshRemovesARepeatedKey) {
    create("totals", "manual");
    db.exec(R"(
        CREATE TABLE saved AS TABLE rollup.control;
        ALTER TABLE totals DISABLE TRIGGER ALL;
        INSERT INTO totals SELECT * FROM totals UNION ALL SELECT customer, 0, 0 FROM totals;
        ALTER TABLE totals ENABLE TRIGGER ALL)");
    // Nothing is left to tell of the damage.
    db.exec("DELETE FROM rollup.log");
    db.exec("DELETE FROM rollup.control; INSERT INTO rollup.control TABLE saved");
    ASSERT_EQ(status("totals", "state"), "fresh");
    db.exec("SELECT rollup.refresh('totals', 'full')");
    EXPECT_TRUE(is_right("totals"));
}

TEST_F(Assumption, ACrashIsNoticedAfterSetLogged) {
    for (const bool refreshed_between : {true, false}) {
        create("totals", "manual");
        db.exec("ALTER TABLE usage SET UNLOGGED");
        if (refreshed_between) method();
        cluster.crash();
        cluster.start();
        db = cluster.connect();
        db.exec("ALTER TABLE usage SET LOGGED");
        EXPECT_TRUE(is_right("totals_live"));
        EXPECT_EQ(method(), "full");
        db.exec(std::string("SELECT rollup.drop('totals'); ") + one_write);
    }
}

TEST_F(Assumption, TheWorkerIgnoresTheTransactionTimeout) {
    if (db.number("SHOW server_version_num") < 170000) GTEST_SKIP() << "this server has no transaction_timeout";
    db.exec(
        "CREATE FUNCTION slow(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS "
        "'BEGIN IF n < 0 THEN PERFORM pg_sleep(0.5); END IF; RETURN n; END'");
    create("totals", "eager", "SELECT sum(slow(units)) FROM usage");
    db.exec("ALTER DATABASE postgres SET transaction_timeout = '200ms'");
    ASSERT_TRUE(becomes("SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'rollup worker'", "0"));
    db.exec("INSERT INTO usage (units) VALUES (-1)");
    EXPECT_TRUE(becomes_right("totals", "SELECT sum(units) FROM usage"));
}

TEST_F(Assumption, TheDefaultsOfHllArePinned) {
    if (!db.offers("hll")) GTEST_SKIP() << "hll is not installed";
    const std::string query = "SELECT customer, hll_add_agg(hll_hash_integer(1000 / units)) FROM usage GROUP BY 1";
    const std::string session_log2m = "SELECT hll_log2m(hll_empty())";
    db.exec("CREATE EXTENSION hll; SELECT hll_set_defaults(12, 4, 0, 0)");
    create("sketches", "manual", query);
    Connection other = cluster.connect();
    other.exec("SELECT hll_set_defaults(8, 5, -1, 1); INSERT INTO usage (customer, units) VALUES (1, 3), (77, 3)");
    EXPECT_EQ(other.value("SELECT DISTINCT hll_log2m(hll_add_agg) FROM sketches_live"), "12");
    EXPECT_EQ(other.value("SELECT method FROM rollup.refresh('sketches', 'incremental')"), "delta");
    EXPECT_TRUE(is_right("sketches", query));
    EXPECT_EQ(other.value("SELECT * FROM rollup.verify('sketches')"), "");
    EXPECT_EQ(other.value(session_log2m), "8");
    other.exec("UPDATE usage SET units = 0 WHERE id = 1");
    EXPECT_TRUE(other.error_of("SELECT rollup.refresh('sketches')"));
    EXPECT_EQ(other.value(session_log2m), "8");
}

}  // namespace
}  // namespace rollup::test
