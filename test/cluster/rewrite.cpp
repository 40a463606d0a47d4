// The planner rewrite beside other sessions, other ways to run a query, and rollups in trouble.

#include <algorithm>

#include "cluster/fixture.h"

namespace rollup::test {
namespace {

class Rewrite : public ClusterTest {
protected:
    Rewrite() : reader(cluster.connect()) {
        create("totals", "manual");
        reader.exec("SET rollup.rewrite = on; SET rollup.force_rewrite = on; SET rollup.explain_rewrite = on");
        reader.exec(std::string("SET plan_cache_mode = force_generic_plan; PREPARE total AS ") + total);
    }

    /// Runs a statement that must return `expected`, and says whether the rollup answered it.
    bool is_rewritten(const std::string& statement, const std::string& expected) {
        reader.take_notices();
        EXPECT_EQ(reader.value(statement), expected) << statement;
        return std::ranges::any_of(reader.take_notices(), [](const std::string& notice) {
            return notice.find("\"totals\" is used") != std::string::npos;
        });
    }
    bool is_rewritten(const std::string& statement = "EXECUTE total") {
        return is_rewritten(statement, db.value(total));
    }

    std::string stage() { return db.value("SELECT oid::regclass FROM pg_class WHERE relname ~ '^r.*_stage_[0-9]+$'"); }

    static constexpr const char* total = "SELECT count(*), sum(units) FROM usage";
    Connection reader;
};

TEST_F(Rewrite, AReaderNeverWaitsForARollup) {
    EXPECT_TRUE(is_rewritten());
    const std::string index =
        db.value("SELECT indexrelid::regclass FROM pg_index WHERE indrelid = '" + stage() + "'::regclass");
    reader.exec("SET statement_timeout = '1min'");
    for (const std::string& lock : {std::string("LOCK totals"), "LOCK " + stage(), "REINDEX INDEX " + index}) {
        db.exec("BEGIN; " + lock);
        EXPECT_FALSE(is_rewritten()) << lock;
        EXPECT_FALSE(is_rewritten(total)) << lock;
        db.exec("ROLLBACK");
        EXPECT_TRUE(is_rewritten()) << lock;
    }
    db.exec(std::string(one_write) + "; COMMIT; BEGIN; SELECT rollup.refresh('totals')");
    EXPECT_TRUE(is_rewritten());
}

TEST_F(Rewrite, AnOldSnapshotKeepsItsAnswer) {
    db.exec(one_write);
    const std::string before = db.value(total);
    reader.exec("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    db.exec("DELETE FROM usage WHERE customer = 1; SELECT rollup.refresh('totals')");
    EXPECT_TRUE(is_rewritten("EXECUTE total", before));
    reader.exec("COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    db.exec("TRUNCATE usage");
    EXPECT_FALSE(is_rewritten());
}

TEST_F(Rewrite, ATransactionUnderWayLearnsOfAFirstSeal) {
    db.exec("SELECT rollup.drop('totals'); ALTER TABLE usage ALTER units SET NOT NULL");
    db.exec("SELECT rollup.create('totals', 'SELECT customer, count(*), sum(units) FROM usage GROUP BY 1', 'manual')");
    db.exec(one_write);
    reader.exec("BEGIN; PREPARE live AS SELECT sum(count) FROM totals_live");
    EXPECT_TRUE(is_rewritten());
    const std::string sealed = reader.value("EXECUTE live");
    db.exec("SELECT rollup.seal('totals', 'true')");
    db.exec(one_write);
    EXPECT_EQ(reader.value("EXECUTE live"), sealed);
    db.exec("SELECT rollup.refresh('totals')");
    EXPECT_FALSE(is_rewritten());
}

TEST_F(Rewrite, PendingGroupsMaySpillAndRunBesideParallelWorkers) {
    db.exec(
        "INSERT INTO usage (customer, units) SELECT i, 1 FROM generate_series(1, 20000) i;"
        "CREATE TABLE customers AS SELECT generate_series(0, 20000) AS customer; ANALYZE");
    reader.exec(
        "SET work_mem = '64kB'; SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;"
        "SET min_parallel_table_scan_size = 0");
    EXPECT_TRUE(is_rewritten(std::string(total) + " JOIN customers USING (customer)"));
    reader.exec(std::string("BEGIN; DECLARE held CURSOR WITH HOLD FOR ") + total + "; COMMIT");
    EXPECT_EQ(reader.value("FETCH held"), db.value(total));
    EXPECT_EQ(cluster.log().find("leak"), std::string::npos);
}

TEST_F(Rewrite, ABrokenRollupFailsNoQuery) {
    db.exec("ALTER EVENT TRIGGER rollup_ddl_start DISABLE; ALTER EVENT TRIGGER _rollup_ddl_end DISABLE");
    EXPECT_TRUE(is_rewritten());
    db.exec("ALTER TABLE totals ADD COLUMN extra int");
    EXPECT_FALSE(is_rewritten());
    db.exec("ALTER TABLE totals DROP COLUMN extra");
    EXPECT_TRUE(is_rewritten());
    db.exec("DELETE FROM rollup.control");
    EXPECT_FALSE(is_rewritten());
    db.exec("SELECT rollup.refresh('totals')");
    EXPECT_TRUE(is_rewritten());
    db.exec(std::string("ALTER TABLE usage DISABLE TRIGGER ALL; ") + one_write);
    EXPECT_FALSE(is_rewritten());
}

}  // namespace
}  // namespace rollup::test
