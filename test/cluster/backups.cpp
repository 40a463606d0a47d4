// Every way of copying a database leaves its rollups right, while the worker runs.

#include <cstdlib>
#include <fstream>

#include "cluster/shop.h"

namespace rollup::test {
namespace {

class Backup : public ShopTest {
protected:
    using Words = std::vector<std::string>;

    void dump(Words options, const std::string& user = "postgres") {
        options.insert(options.end(), {"--file", cluster.path("dump"), cluster.conninfo("shop", user)});
        cluster.client("pg_dump", options);
    }

    void restore(const std::string& database, Words options, const std::string& user = "postgres") {
        options.insert(options.end(),
                       {"--exit-on-error", "--dbname", cluster.conninfo(database, user), cluster.path("dump")});
        cluster.client("pg_restore", options);
    }

    /// Runs a plain dump, with `interlude` before the rows of each table of seals.
    void run_script(const std::string& database, const std::string& interlude = "") {
        std::ifstream script(cluster.path("dump"));
        std::ofstream slower(cluster.path("script"));
        for (std::string line; std::getline(script, line);) {
            if (line.starts_with("-- Data for Name: r") && line.find("_seals") != std::string::npos)
                slower << interlude;
            slower << line << '\n';
        }
        slower.close();
        cluster.client("psql",
                       {"-Xq", "--set=ON_ERROR_STOP=on", "--file", cluster.path("script"), cluster.conninfo(database)});
    }

    std::string row_ids(const std::string& database) {
        return cluster.connect(database).value("SELECT _row_id FROM newcomers_live ORDER BY id");
    }
};

TEST_F(Backup, IsRestoredInOneTransactionInParallelAndOverItself) {
    dump({"--format=custom"});
    for (const Words& options : {Words{"--single-transaction"}, Words{"--jobs=4"}}) {
        SCOPED_TRACE(options[0]);
        const std::string name = options[0] == "--jobs=4" ? "parallel" : "serial";
        db.exec("CREATE DATABASE " + name);
        restore(name, options);
        EXPECT_EQ(row_ids(name), row_ids("shop"));
        Connection copy = cluster.connect(name, "shopkeeper");
        expect_working(copy);
    }
    restore("serial", {"--clean", "--if-exists"});
    Connection copy = cluster.connect("serial", "shopkeeper");
    EXPECT_EQ(copy.value("SELECT to_regclass('invoices_sealed')"), "");
    expect_working(copy);
}

TEST_F(Backup, IsTakenAndRestoredByTheDatabasesOwner) {
    dump({"--format=custom", "--extension=plpgsql"}, "shopkeeper");
    Connection copy = new_database("copy");
    restore("copy", {}, "shopkeeper");
    expect_working(copy);
}

TEST_F(Backup, IsRestoredWithRowSecurityEnabled) {
    dump({"--enable-row-security", "--schema-only"});
    db.exec("CREATE DATABASE copy");
    run_script("copy");
    dump({"--enable-row-security", "--data-only"});
    run_script("copy");
    Connection copy = cluster.connect("copy", "shopkeeper");
    expect_working(copy);
}

TEST_F(Backup, IsRestoredFromAScriptOrFromItsSchemaAlone) {
    for (const bool with_rows : {true, false}) {
        const std::string name = with_rows ? "whole" : "empty";
        dump(with_rows ? Words{} : Words{"--schema-only"});
        db.exec("CREATE DATABASE " + name);
        run_script(name);
        Connection copy = cluster.connect(name, "shopkeeper");
        expect_working(copy, with_rows);
    }
}

TEST_F(Backup, HasItsDataLoadedIntoItsSchema) {
    dump({"--format=custom"});
    int number = 0;
    for (const Words& options : {Words{"--data-only", "--disable-triggers"}, Words{"--data-only", "--jobs=3"}}) {
        SCOPED_TRACE(options[1]);
        const std::string name = "copy" + std::to_string(++number);
        db.exec("CREATE DATABASE " + name);
        restore(name, {"--schema-only"});
        restore(name, options);
        Connection copy = cluster.connect(name, "shopkeeper");
        expect_working(copy);
    }
}

// The worker is at work on the empty copy, and has time to come by before the seals arrive.
TEST_F(Backup, KeepsItsSealedRowsThroughASlowLoadOfItsData) {
    for (const std::string option : {"--disable-triggers", "--inserts"}) {
        SCOPED_TRACE(option);
        const std::string name = option == "--inserts" ? "inserted" : "copied";
        db.exec("CREATE DATABASE " + name);
        dump({"--schema-only"});
        run_script(name);
        Connection copy = cluster.connect(name, "shopkeeper");
        expect_right(copy, false);
        dump({"--data-only", option});
        run_script(name, "SELECT pg_sleep(0.3);\n");
        expect_working(copy);
    }
}

TEST_F(Backup, SaysWhenARestoreWasLeftUnfinished) {
    dump({"--format=custom"});
    db.exec("CREATE DATABASE copy");
    restore("copy", {"--section=pre-data", "--section=data"});
    Connection copy = cluster.connect("copy", "shopkeeper");
    EXPECT_EQ(copy.value("SELECT count(*) FROM rollup.status WHERE state = 'fresh' OR last_error IS NULL"), "0");
    restore("copy", {"--section=post-data"});
    expect_working(copy);
}

// A view that relies on a primary key gets its query late, and with --jobs that may be the last step.
TEST_F(Backup, KeepsItsSealedRowsUntilAViewHasItsQuery) {
    cluster.connect("shop").exec(R"(
        SELECT rollup.create('by_key', 'SELECT count(*), id, upper(region) FROM clients GROUP BY id');
        SELECT rollup.seal('by_key', 'id = 2');
        UPDATE clients SET region = 'moved' WHERE id = 2)");
    dump({"--format=custom"});
    cluster.client("pg_restore", {"--list", "--file", cluster.path("list"), cluster.path("dump")});
    std::ifstream list(cluster.path("list"));
    std::ofstream early(cluster.path("early"));
    std::ofstream late(cluster.path("late"));
    for (std::string line; std::getline(list, line);)
        (line.find(" RULE ") == std::string::npos ? early : late) << line << std::endl;

    db.exec("CREATE DATABASE copy");
    restore("copy", {"--use-list", cluster.path("early")});
    Connection copy = cluster.connect("copy");
    EXPECT_EQ(copy.value("SELECT rollup.wait('by_region'), rollup.wait('by_key', '1 s')"), "t|f");
    EXPECT_ANY_THROW(copy.exec("SELECT rollup.refresh('by_key')"));
    restore("copy", {"--use-list", cluster.path("late")});
    EXPECT_EQ(copy.value("SELECT rollup.wait('by_key')"), "t");
    const std::string rows = "TABLE by_key_live ORDER BY id";
    EXPECT_EQ(copy.value(rows), cluster.connect("shop").value(rows));
    restore("copy", {"--clean", "--if-exists"});
    EXPECT_EQ(copy.value(rows), cluster.connect("shop").value(rows));
}

TEST_F(Backup, IsACopyOfATemplate) {
    // This keeps the worker in the template, and only a sweep finds the copy.
    cluster.configure({{"rollup.sweep_interval", "1s"}});
    db.exec("SELECT pg_reload_conf()");
    db.exec("CREATE DATABASE copy TEMPLATE shop");
    for (const char* name : {"copy", "shop"}) {
        Connection shop = cluster.connect(name, "shopkeeper");
        expect_working(shop);
    }
}

TEST_F(Backup, IsUpgraded) {
    const char* bindir = std::getenv("ROLLUP_TEST_NEWER_BINDIR");
    if (bindir == nullptr) GTEST_SKIP() << "NEWER_PG_CONFIG names no server to upgrade to";
    if (db.number("SELECT count(*) FROM pg_attribute WHERE attoptions::text LIKE '%pg_attver%'") > 0)
        GTEST_SKIP() << "this server gives every column the option pg_attver, which the newer one refuses";
    const std::string ids = row_ids("shop");
    if (db.number("SHOW server_version_num") >= 170000) {
        cluster.connect("shop").exec("SELECT rollup.alter('decoded', capture => 'trigger')");
        ASSERT_TRUE(becomes("SELECT count(*) FROM pg_replication_slots", "0"));
    }
    const Cluster newer(UpgradeOf{cluster, bindir});
    Connection shop = newer.connect("shop", "shopkeeper");
    EXPECT_EQ(shop.value("SELECT _row_id FROM newcomers_live ORDER BY id"), ids);
    EXPECT_GT(shop.number("SELECT pending_changes FROM rollup.status WHERE name = 'totals'::regclass"), 0);
    expect_working(shop);
    EXPECT_EQ(newer.crashed_processes(), 0);
}

using CronBackup = ClusterTest;

TEST_F(CronBackup, GetsItsJobBackAfterASchemaOnlyRestore) {
    if (!db.offers("pg_cron")) GTEST_SKIP() << "pg_cron is not installed";
    restart_with({{"shared_preload_libraries", "rollup, pg_cron"}});
    db.exec("CREATE EXTENSION pg_cron");
    create("totals", "0 0 1 1 *");
    const std::string job = "SELECT schedule, command, active FROM cron.job";
    const std::string before = db.value(job);
    db.exec("UPDATE cron.job SET active = false");
    EXPECT_EQ(status("totals", "last_error ~ 'no active pg_cron job'"), "t");
    db.exec("SELECT rollup.alter('totals', '0 0 1 1 *')");
    EXPECT_EQ(db.value(job), before);

    cluster.client("pg_dump", {"-Fc", "--schema-only", "--file", cluster.path("dump"), cluster.conninfo()});
    db.exec("SELECT rollup.drop('totals'); DROP TABLE usage");
    cluster.client("pg_restore", {"--exit-on-error", "--dbname", cluster.conninfo(), cluster.path("dump")});
    EXPECT_TRUE(becomes(job, before));
}

}  // namespace
}  // namespace rollup::test
