// Migrations, test suites and tools that swap tables, while the worker runs.

#include "cluster/wal_fixture.h"

namespace rollup::test {
namespace {

class Tools : public Wal {
protected:
    void wait_for_lock() { ASSERT_TRUE(becomes("SELECT count(*) FROM pg_locks WHERE NOT granted", "1")); }
};

TEST_F(Tools, TruncateEveryTableUnderEveryPolicy) {
    const std::string to_each =
        "SELECT string_agg(format('ALTER TABLE %s {} TRIGGER ALL', name), '; ') FROM everything";
    db.exec(
        "CREATE VIEW everything AS SELECT format('%I.%I', schemaname, tablename) AS name FROM pg_tables"
        " WHERE schemaname IN ('public', 'rollup', 'rollup_data')");
    for (const char* options :
         {"'eager'", "'lazy'", "'on_commit'", "'1 second'", "'manual'", "'eager', 'wal'", "'manual', 'wal'"}) {
        SCOPED_TRACE(options);
        db.exec(fmt::format("SELECT rollup.create('totals', '{}', {}, replace => true)", totals_query, options));
        for (const bool disables : {false, true}) {
            db.exec("SELECT rollup.seal('totals', 'customer = 1')");
            db.exec(one_write);
            if (disables) db.exec(db.value(fmt::format(fmt::runtime(to_each), "DISABLE")));
            db.exec("TRUNCATE " + db.value("SELECT string_agg(name, ', ') FROM everything"));
            if (disables) db.exec(db.value(fmt::format(fmt::runtime(to_each), "ENABLE")));
            db.exec(one_write);
            EXPECT_TRUE(is_right("totals_live"));
            if (std::string(options).starts_with("'manual'")) db.exec("REFRESH MATERIALIZED VIEW totals");
            EXPECT_TRUE(becomes_right("totals"));
        }
    }
}

TEST_F(Tools, TruncateGivesWayToARefresh) {
    create("totals", "manual");
    Connection reader = cluster.connect();
    reader.exec("BEGIN; TABLE totals");
    Connection suite = cluster.connect();
    suite.send("TRUNCATE usage, totals");
    wait_for_lock();
    reader.exec("SELECT rollup.refresh('totals'); COMMIT");
    suite.finish();
    EXPECT_EQ(db.value("SELECT count(*) FROM totals"), "0");
}

TEST_F(Tools, ACascadeKeepsWhatWasSealedAfterItsSnapshot) {
    db.exec("CREATE FUNCTION same(int) RETURNS int IMMUTABLE RETURN $1");
    create("totals", "manual", "SELECT customer, sum(same(units::int)) FROM usage GROUP BY 1");
    Connection sealer = cluster.connect();
    sealer.exec("BEGIN; SELECT rollup.seal('totals', 'customer = 1')");
    Connection dropper = cluster.connect();
    dropper.send("DROP FUNCTION same CASCADE");
    wait_for_lock();
    sealer.exec("COMMIT");
    dropper.finish();
    EXPECT_EQ(db.value("SELECT customer FROM totals_sealed"), "1");
}

TEST_F(Tools, ASwappedTableIsCapturedFromTheWal) {
    db.exec(fmt::format("CREATE MATERIALIZED VIEW totals WITH (rollup.refresh = manual, rollup.capture = wal) AS {}",
                        totals_query));
    for (const char* filling :
         {"CREATE TABLE built AS TABLE usage", "CREATE TABLE built (LIKE usage); INSERT INTO built TABLE usage"}) {
        db.exec(
            fmt::format("BEGIN; {}; ALTER TABLE usage RENAME TO backup; ALTER TABLE built RENAME TO usage;"
                        " SELECT rollup.move_source('backup', 'usage'); DROP TABLE backup CASCADE; COMMIT",
                        filling));
        refreshed();
        db.exec("UPDATE usage SET units = units + 1 WHERE id = 1");
        EXPECT_EQ(refreshed(), "delta|2");
    }
}

TEST_F(Tools, AnAdoptedViewIsDumpedWithItsReaders) {
    db.exec(fmt::format(
        "CREATE MATERIALIZED VIEW totals AS {}; CREATE INDEX ON totals (calls); CREATE VIEW shown AS TABLE totals;"
        " CREATE MATERIALIZED VIEW copied AS TABLE totals",
        totals_query));
    Connection earlier = cluster.connect();
    earlier.exec("TABLE shown");
    db.exec("SELECT rollup.adopt('totals', capture => 'wal')");
    earlier.exec(one_write);
    EXPECT_TRUE(becomes_right("shown"));
    EXPECT_EQ(earlier.value("SELECT sum(calls) FROM shown"), "101");

    cluster.client("pg_dump", {"-Fc", "--file", cluster.path("dump"), cluster.conninfo()});
    db.exec("CREATE DATABASE copy");
    cluster.client("pg_restore",
                   {"--exit-on-error", "--jobs=2", "--dbname", cluster.conninfo("copy"), cluster.path("dump")});
    db = cluster.connect("copy");
    EXPECT_TRUE(is_right("copied"));
    db.exec(one_write);
    EXPECT_TRUE(becomes_right("shown"));
}

}  // namespace
}  // namespace rollup::test
