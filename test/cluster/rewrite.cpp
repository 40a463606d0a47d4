// The planner rewrite beside other sessions, other ways to run a query, and rollups in trouble.

#include <algorithm>

#include "cluster/fixture.h"

namespace rollup::test {
namespace {

class Rewrite : public ClusterTest {
protected:
    Rewrite() : reader(cluster.connect()) {
        create("totals", "manual");
        connect_reader(cluster);
    }

    void connect_reader(const Cluster& server) {
        reader = server.connect();
        reader.exec("SET rollup.rewrite = on; SET rollup.force_rewrite = on; SET rollup.explain_rewrite = on");
        reader.exec(std::string("SET plan_cache_mode = force_generic_plan; PREPARE total AS ") + total);
    }

    /// Three days of rows, and two more in a table that can be attached.
    void make_partitioned_source() {
        db.exec(R"(
            DROP TABLE usage CASCADE;
            CREATE TABLE usage (at timestamptz, units int NOT NULL) PARTITION BY RANGE (at);
            CREATE TABLE early PARTITION OF usage FOR VALUES FROM (MINVALUE) TO ('2026-01-04');
            INSERT INTO usage SELECT generate_series(timestamptz '2026-01-01', '2026-01-03 23:00', '10 minutes'), 1;
            CREATE TABLE later (LIKE usage);
            INSERT INTO later SELECT generate_series(timestamptz '2026-01-04', '2026-01-06', '10 minutes'), 3)");
        create("totals", "manual", "SELECT date_trunc('hour', at) AS hour, count(*), sum(units) FROM usage GROUP BY 1");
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
    static constexpr const char* ragged =
        "SELECT count(*), sum(units) FROM usage WHERE at >= '2026-01-01 10:17' AND at < '2026-01-04 10:17'";
    static constexpr const char* attach =
        "ALTER TABLE usage ATTACH PARTITION later FOR VALUES FROM ('2026-01-04') TO (MAXVALUE)";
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

TEST_F(Rewrite, AnOldSnapshotMayShowNullsThatAConstraintNowForbids) {
    db.exec("ALTER TABLE usage ADD note int; UPDATE usage SET note = 1 WHERE customer = 1");
    const std::string notes = "SELECT count(note) FROM usage";
    const std::string before = db.value(notes);
    reader.exec("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    db.exec("UPDATE usage SET note = 1; ALTER TABLE usage ALTER note SET NOT NULL");
    EXPECT_FALSE(is_rewritten(notes, before));
    reader.exec("COMMIT");
    EXPECT_TRUE(is_rewritten(notes, db.value(notes)));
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
    is_rewritten();
    reader.exec("COMMIT");
    EXPECT_TRUE(is_rewritten());
}

TEST_F(Rewrite, AStandbyAnswersRaggedRangesThroughRefreshes) {
    make_partitioned_source();
    const Cluster standby{StandbyOf{cluster}};
    connect_reader(standby);
    for (const char* change :
         {"UPDATE usage SET units = 2", "SELECT rollup.refresh('totals')", attach,
          "SELECT rollup.seal('totals', $$ hour < '2026-01-02' $$); DELETE FROM usage WHERE units = 2"}) {
        db.exec(change);
        const std::string end =
            db.value("SELECT pg_current_wal_insert_lsn() FROM pg_logical_emit_message(true, '', '')");
        ASSERT_TRUE(
            eventually([&] { return reader.value("SELECT pg_last_wal_replay_lsn() >= '" + end + "'") == "t"; }));
        EXPECT_TRUE(is_rewritten(ragged, db.value(ragged))) << change;
    }
}

// The statement has its snapshot and its plan, and is held while it works out the value of its parameter.
TEST_F(Rewrite, AnAttachThatRacesTheReaderIsSeenWholeOrNotAtAll) {
    make_partitioned_source();
    db.exec(
        "CREATE FUNCTION gate(at timestamptz) RETURNS timestamptz STABLE LANGUAGE plpgsql AS"
        " 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN at; END'");
    reader.exec(
        "PREPARE since (timestamptz) AS SELECT count(*), sum(units) FROM usage WHERE at >= $1 AND at < '2026-01-04 "
        "10:17'");
    const std::string before = db.value(ragged);
    const std::string statement = "EXECUTE since (gate('2026-01-01 10:17'))";
    EXPECT_TRUE(is_rewritten(statement, before));
    db.exec("SELECT pg_advisory_lock(1)");
    reader.send(statement);
    ASSERT_TRUE(becomes("SELECT count(*) FROM pg_locks WHERE NOT granted", "1"));
    db.exec(attach);
    db.exec("SELECT pg_advisory_unlock(1)");
    const Row raced = reader.finish().rows.at(0);
    const std::string seen = raced[0].value_or("") + "|" + raced[1].value_or("");
    EXPECT_TRUE(seen == before || seen == db.value(ragged)) << seen;
    EXPECT_TRUE(is_rewritten(statement, db.value(ragged)));

    reader.exec("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    db.exec("ALTER TABLE usage DETACH PARTITION later");
    EXPECT_FALSE(is_rewritten(statement, before));
}

TEST_F(Rewrite, ChangesFromTheWalAreWaitedFor) {
    db.exec("SELECT rollup.drop('totals')");
    restart_with({{"wal_level", "logical"}});
    // The query is slow enough to be worth any wait.
    db.exec(
        "CREATE FUNCTION slow(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS"
        " 'BEGIN PERFORM pg_sleep(0.01) WHERE $1 <> 5; RETURN $1; END'");
    const std::string slowly = "SELECT count(*), sum(slow(units)) FROM usage";
    db.exec("SELECT rollup.create('totals', " + quote_literal(slowly) + ", 'manual', 'wal')");
    connect_reader(cluster);
    db.exec(one_write);
    EXPECT_TRUE(is_rewritten(slowly, db.value(total)));
    reader.exec(std::string("BEGIN; ") + one_write);
    EXPECT_FALSE(is_rewritten(slowly, reader.value(total)));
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
