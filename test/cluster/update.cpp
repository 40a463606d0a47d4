// What version 0.1 stored opens whole in this one, before and after ALTER EXTENSION, and from a dump.

#include <fmt/format.h>

#include <cstdlib>
#include <memory>

#include "cluster/fixture.h"
#include "support/oracle.h"

namespace rollup::test {
namespace {

// One for each operator and kind of part.
const std::map<std::string, std::string> stored_by_0_1{
    {"totals", totals_query},
    {"certain", "SELECT customer, count(*), sum(id) FROM usage GROUP BY 1"},
    {"measures",
     "SELECT customer, count(DISTINCT units), max(units), min(ARRAY[id]), avg(units::float8), "
     "sum(units::numeric), array_agg(units ORDER BY id) FROM usage GROUP BY ROLLUP (1)"},
    {"joined", "SELECT body, count(u.id) FROM notes n FULL JOIN usage u ON u.customer = n.id GROUP BY 1"},
    {"marked", "SELECT id, id IN (SELECT customer FROM usage WHERE units < 6) AS has FROM notes"},
    {"ranked", "SELECT id, sum(units) OVER (PARTITION BY customer) FROM usage"},
    {"leading_rows", "SELECT id, units FROM usage ORDER BY units, id LIMIT 5"},
    {"recent", "SELECT count(*) FROM usage WHERE date '2020-01-01' + units * 100 < current_date"},
    {"parsed", "SELECT (('2020-01-0' || id) || left(body, 0))::date AS day, count(*) FROM notes GROUP BY 1"},
    {"cast_briefly", "SELECT id, nullif(body, body)::date AS a, nullif(body, body)::char(9)::date AS b FROM notes"},
    {"above", "SELECT sum(units) AS units FROM totals"}};

// All that the extension consists of, with nothing that differs between two installations.
constexpr const char* extension_objects = R"(
    SELECT pg_describe_object(classid, objid, 0), obj_description(objid, classid::regclass::name),
           (SELECT concat(CASE WHEN prokind = 'f' THEN pg_get_functiondef(oid) END, proacl) FROM pg_proc WHERE oid = objid),
           (SELECT concat_ws(' ', aggtransfn, aggfinalfn, aggcombinefn, agginitval) FROM pg_aggregate WHERE aggfnoid = objid),
           (SELECT concat_ws(' ', pg_get_viewdef(oid), relacl, reloptions, relpersistence) FROM pg_class WHERE oid = objid),
           (SELECT string_agg(concat_ws(' ', attname, atttypid::regtype, attnotnull, pg_get_expr(adbin, adrelid)), ', ' ORDER BY attnum)
            FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
            WHERE attrelid = objid AND attnum > 0 AND NOT attisdropped),
           (SELECT string_agg(pg_get_indexdef(indexrelid), ', ' ORDER BY indexrelid) FROM pg_index WHERE indrelid = objid)
    FROM pg_depend WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'rollup') ORDER BY 1)";

constexpr const char* final_rows =
    "SELECT (SELECT array_agg(i ORDER BY i)::text FROM invoices i WHERE customer < 5), "
    "(SELECT array_agg(t ORDER BY t)::text FROM traced t WHERE id < 3)";
constexpr const char* paid_rows = "SELECT * FROM labelled WHERE id < 3 ORDER BY id";

class Update : public ::testing::Test {
protected:
    void SetUp() override {
        const char* bindir = std::getenv("ROLLUP_TEST_0_1_BINDIR");
        if (!bindir) GTEST_SKIP() << "there is no git history to build version 0.1 from";
        cluster = std::make_unique<Cluster>(InstalledIn{bindir}, Settings{{"wal_level", "logical"}});
        Connection db = cluster->connect();
        db.exec(R"(
            CREATE EXTENSION rollup;
            CREATE TABLE usage (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, customer int, units int);
            INSERT INTO usage (customer, units) SELECT n % 10, n FROM generate_series(1, 100) n;
            CREATE TABLE notes (id int PRIMARY KEY, body text);
            INSERT INTO notes VALUES (1, 'a'), (2, 'b');
            CREATE SEQUENCE calls;
            CREATE FUNCTION label(text) RETURNS text LANGUAGE sql AS $$ SELECT $1 || nextval('public.calls') $$)");
        ASSERT_EQ(db.value("SELECT extversion FROM pg_extension WHERE extname = 'rollup'"), "0.1");
        make(db, "totals", totals_query);
        for (const auto& [name, query] : stored_by_0_1) make(db, name, query, ", replace => true");
        make(db, "decoded", totals_query, ", 'wal'");
        make(db, "committed", totals_query);
        make(db, "invoices", totals_query);
        make(db, "labelled", "SELECT id, label(body) FROM notes");
        make(db, "traced", "TABLE notes", ", lineage => true");
        db.exec("SELECT rollup.alter('committed', 'on_commit'), rollup.seal('invoices', 'customer < 5')");
        db.exec("DELETE FROM usage WHERE id % 3 = 0; INSERT INTO notes VALUES (3, 'c')");
        final_before = db.value(final_rows);
        paid_before = db.value(paid_rows);
    }

    void TearDown() override {
        if (cluster) {
            EXPECT_EQ(cluster->crashed_processes(), 0);
        }
    }

    static void make(Connection& db, const std::string& name, const std::string& query, const std::string& more = "") {
        db.exec(fmt::format("SELECT rollup.create('{}', {}, 'manual'{})", name, quote_literal(query), more));
    }

    static std::string filed_seals(Connection& db) {
        return db.value("SELECT predicate, place, high FROM " +
                        db.value("SELECT oid::regclass FROM pg_class WHERE relname LIKE 'r%\\_seals'"));
    }

    /// Refreshes all, and judges all. Returns the names of those that were rebuilt.
    std::string settle(Connection& db) const {
        std::map<std::string, std::string> open = stored_by_0_1;
        open.insert({{"decoded", totals_query}, {"committed", totals_query}});
        open["above"] = "SELECT sum(units)::numeric AS units FROM usage";
        for (const auto& [name, query] : open) EXPECT_EQ(difference(db, name + "_live", query), "") << name;
        std::string rebuilt = db.value(
            "SELECT string_agg(name::text, ' ' ORDER BY name::text) FROM rollup.list(), rollup.refresh(name, "
            "'incremental')"
            " WHERE method = 'full'");
        for (const auto& [name, query] : open) EXPECT_EQ(difference(db, name, query), "") << name;
        EXPECT_EQ(db.value(final_rows), final_before);
        return rebuilt;
    }

    std::unique_ptr<Cluster> cluster;
    std::string final_before;
    std::string paid_before;
};

TEST_F(Update, KeepsEveryRowAndRebuildsNothing) {
    const std::string script =
        "SELECT md5(pg_read_file(setting || '/extension/rollup--0.1.sql')) FROM pg_config WHERE name = 'SHAREDIR'";
    const std::string released = cluster->connect().value(script);
    cluster->restart_in_default_installation();
    Connection db = cluster->connect();
    EXPECT_EQ(db.value(script), released);

    db.exec(std::string(one_write) + "; UPDATE usage SET units = 2 WHERE id = 1");
    db.exec("INSERT INTO notes VALUES (4, 'd'); DELETE FROM notes WHERE id = 4");
    EXPECT_EQ(difference(db, "totals_live", totals_query), "");
    for (const char* call : {"refresh('totals')", "alter('totals', 'eager')", "create('more', 'TABLE notes')"}) {
        const auto error = db.error_of(std::string("SELECT rollup.") + call);
        EXPECT_NE(std::string(error ? error->what() : "").find("ALTER EXTENSION rollup UPDATE"), std::string::npos)
            << call;
    }
    EXPECT_EQ(db.value("SELECT DISTINCT last_error ~ 'ALTER EXTENSION' FROM rollup.status"), "t");
    Connection old = cluster->connect();
    old.exec("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    db.exec("ALTER EXTENSION rollup UPDATE");
    EXPECT_EQ(difference(old, "totals_live", totals_query), "");
    old.exec("COMMIT");
    EXPECT_EQ(db.value("SELECT count(*) FROM pg_class WHERE relname LIKE 'r%delta'"), "0");
    EXPECT_EQ(db.value("SELECT pending_changes FROM rollup.status WHERE name = 'totals'::regclass"), "36");
    for (int round = 0; round < 2; round++) {
        db.exec(one_write);
        EXPECT_EQ(settle(db), "");
        EXPECT_EQ(db.value(paid_rows), paid_before);
    }
    EXPECT_EQ(db.value("SELECT last_value FROM calls"), "3");
    EXPECT_EQ(filed_seals(db), "customer < 5|sI:|4");

    db.exec("CREATE DATABASE fresh");
    Connection fresh = cluster->connect("fresh");
    fresh.exec("CREATE EXTENSION rollup");
    EXPECT_EQ(db.value(extension_objects), fresh.value(extension_objects));
}

TEST_F(Update, KeepsARebuildThatWasDue) {
    cluster->connect().exec("CREATE OR REPLACE FUNCTION label(text) RETURNS text LANGUAGE sql AS 'SELECT upper($1)'");
    cluster->restart_in_default_installation();
    Connection db = cluster->connect();
    db.exec("ALTER EXTENSION rollup UPDATE");
    EXPECT_EQ(settle(db), "labelled");
    EXPECT_EQ(db.value(paid_rows), "1|A\n2|B");
}

TEST_F(Update, RebuildsOnceForABetterPlanAndKeepsSealsAndVolatileResults) {
    const std::map<std::string, std::string> improved{
        {"modes", "SELECT customer, count(*), mode() WITHIN GROUP (ORDER BY units) FROM usage GROUP BY 1"},
        {"openings", "SELECT customer, (array_agg(units ORDER BY id))[1] FROM usage GROUP BY 1"},
        {"balances", "SELECT id, sum(units) OVER (PARTITION BY customer ORDER BY id) FROM usage"},
        {"halves", "WITH RECURSIVE h (n) AS (SELECT id FROM usage UNION SELECT n / 2 FROM h) TABLE h"},
        {"stamped", "SELECT customer, count(*), current_date - current_date AS days FROM usage GROUP BY 1"}};
    const std::string kept =
        "SELECT (SELECT array_agg(m ORDER BY m)::text FROM sealed_modes m WHERE customer < 5), "
        "(SELECT array_agg(d ORDER BY d)::text FROM drawn d WHERE id < 50)";
    std::string before;
    {
        Connection old = cluster->connect();
        for (const auto& [name, query] : improved) make(old, name, query);
        make(old, "sealed_modes", improved.at("modes"));
        make(old, "drawn", "SELECT id, random(), lag(units) OVER (ORDER BY id) FROM usage");
        old.exec("SELECT rollup.seal('sealed_modes', 'customer < 5')");
        before = old.value(kept);
    }
    cluster->restart_in_default_installation();
    Connection db = cluster->connect();
    db.exec("ALTER EXTENSION rollup UPDATE");
    const auto is_rebuilt = [&](const std::string& name) {
        return db.value("SELECT method = 'full' FROM rollup.refresh('" + name + "', 'incremental')");
    };
    for (const char* rebuilds : {"t", "f"}) {
        db.exec(one_write);
        for (const auto& [name, query] : improved) {
            EXPECT_EQ(difference(db, name + "_live", query), "") << name;
            EXPECT_EQ(is_rebuilt(name), rebuilds) << name;
            EXPECT_EQ(difference(db, name, query), "") << name;
        }
        EXPECT_EQ(is_rebuilt("sealed_modes"), rebuilds);
        EXPECT_EQ(is_rebuilt("drawn"), "f");
        EXPECT_EQ(db.value(kept), before);
    }
}

TEST_F(Update, RestoresADump) {
    cluster->client("pg_dump", {"--format=custom", "--file", cluster->path("dump"), cluster->conninfo()});
    cluster->restart_in_default_installation();
    cluster->connect().exec("CREATE DATABASE restored");
    cluster->client("pg_restore",
                    {"--exit-on-error", "--dbname", cluster->conninfo("restored"), cluster->path("dump")});
    Connection db = cluster->connect("restored");
    db.exec("SELECT rollup.refresh('decoded')");
    settle(db);
    db.exec(one_write);
    EXPECT_EQ(settle(db), "");
    EXPECT_EQ(db.value("SELECT count(*) FROM pg_class WHERE relname LIKE 'r%delta'"), "0");
    EXPECT_EQ(filed_seals(db), "customer < 5|sI:|4");
}

TEST_F(Update, KeepsSealedRowsThroughACascadeAndAMove) {
    cluster->restart_in_default_installation();
    Connection db = cluster->connect();
    const std::string sealed = db.value("SELECT * FROM invoices WHERE customer < 5 ORDER BY 1");
    const std::string cascade = "BEGIN; DROP TABLE usage CASCADE; TABLE invoices_sealed ORDER BY 1";
    EXPECT_EQ(db.value(cascade), sealed);
    db.exec("ROLLBACK");
    db.exec("ALTER EXTENSION rollup UPDATE");
    db.exec("CREATE TABLE built AS TABLE usage; ALTER TABLE usage RENAME TO backup; ALTER TABLE built RENAME TO usage");
    db.exec("SELECT rollup.move_source('backup', 'usage'); DROP TABLE backup");
    settle(db);
    EXPECT_EQ(db.value(cascade), sealed);
}

TEST_F(Update, WaitsForAWriterOfADeltaTable) {
    cluster->restart_in_default_installation();
    Connection writer = cluster->connect();
    Connection db = cluster->connect();
    writer.exec("BEGIN; INSERT INTO notes VALUES (4, 'd')");
    db.send("ALTER EXTENSION rollup UPDATE");
    ASSERT_TRUE(eventually([&] { return writer.value("SELECT count(*) FROM pg_locks WHERE NOT granted") == "1"; }));
    writer.exec(std::string(one_write) + "; COMMIT");
    db.finish();
    EXPECT_EQ(settle(db), "");
}

}  // namespace
}  // namespace rollup::test
