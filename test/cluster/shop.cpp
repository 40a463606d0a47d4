#include "cluster/shop.h"

#include <array>

#include <fmt/format.h>

#include "support/oracle.h"

namespace rollup::test {
namespace {

struct ShopRollup {
    const char* name;
    const char* options;
    const char* query;
    /// For one that reads another: the same over the base tables.
    const char* judge = query;
};

// Dumps go by name, so some of these come before their sources and some after.
constexpr std::array shop_rollups{
    ShopRollup{"by_region", "'eager'",
               "SELECT region, avg(units), max(units), count(DISTINCT units) FROM sales LEFT JOIN clients c ON c.id = "
               "client GROUP BY 1"},
    ShopRollup{"totals", "'manual'", "SELECT client, avg(units), sum(units) FROM sales GROUP BY 1"},
    ShopRollup{"grand_total", "'manual'", "SELECT count(*), sum(sum) FROM totals",
               "SELECT count(DISTINCT client), sum(units)::numeric AS sum FROM sales"},
    ShopRollup{"at_commit", "'on_commit'", "SELECT avg(units) FROM sales"},
    ShopRollup{"decoded", "'eager', 'wal'", "SELECT region, count(*), avg(id) FROM clients GROUP BY 1"},
    ShopRollup{"newcomers", "'eager', lineage => true", "SELECT id, region FROM clients WHERE id > 3"},
    ShopRollup{"invoices", "'eager'", "SELECT month, avg(units), count(*) FROM sales GROUP BY 1"},
    ShopRollup{"year_end", "'on_commit'", "SELECT month, avg(units), count(*) FROM sales GROUP BY 1"}};

bool is_sealed(const std::string& name) { return name == "invoices" || name == "year_end"; }

std::string shop_difference(Connection& shop, const ShopRollup& rollup, const char* suffix, bool with_sealed_rows) {
    const std::string name = rollup.name;
    std::string query = rollup.judge;
    if (with_sealed_rows && is_sealed(name)) query += " HAVING month <> 0 UNION ALL SELECT 0, 7, 2";
    if (name != "newcomers") return difference(shop, name + suffix, query, Comparison::by_equality);
    return row_difference(shop, "(SELECT id, region FROM " + name + suffix + ") newcomers", query, Comparison::by_text);
}

}  // namespace

ShopTest::ShopTest() : ClusterTest(Settings{{"wal_level", "logical"}}) {
    db.exec("CREATE ROLE shopkeeper LOGIN REPLICATION");
    Connection shop = new_database("shop");
    shop.exec(R"(
        CREATE TABLE clients (id int PRIMARY KEY, region text);
        CREATE TABLE sales (id serial, month int, client int, units int) PARTITION BY LIST (month);
        CREATE TABLE sales_0 PARTITION OF sales (PRIMARY KEY (id)) FOR VALUES IN (0);
        CREATE TABLE sales_rest PARTITION OF sales (PRIMARY KEY (id)) DEFAULT;
        INSERT INTO clients SELECT n, 'region ' || n % 3 FROM generate_series(0, 7) n;
        INSERT INTO sales (month, client, units) SELECT 1 + n % 4, n % 10, n FROM generate_series(1, 100) n;
        INSERT INTO sales (month, client, units) VALUES (0, 1, 6), (0, 2, 8))");
    for (const ShopRollup& rollup : shop_rollups) {
        const char* creation = std::string(rollup.name) == "invoices"
                                   ? "CREATE MATERIALIZED VIEW {0} AS {1}; SELECT rollup.adopt('{0}', {3})"
                                   : "SELECT rollup.create('{0}', {2}, {3})";
        shop.exec(fmt::format(fmt::runtime(creation), rollup.name, rollup.query, quote_literal(rollup.query),
                              rollup.options));
        if (is_sealed(rollup.name)) shop.exec(fmt::format("SELECT rollup.seal('{}', 'month = 0')", rollup.name));
    }
    shop.exec("CREATE TRIGGER changed AFTER UPDATE OF avg ON by_region EXECUTE FUNCTION rollup.notify()");
    shop.exec("DELETE FROM sales WHERE month = 0");
    write(shop);
}

Connection ShopTest::new_database(const std::string& name) {
    db.exec("CREATE DATABASE " + name + " OWNER shopkeeper");
    cluster.connect(name).exec("CREATE EXTENSION rollup");
    return cluster.connect(name, "shopkeeper");
}

void ShopTest::write(Connection& shop) {
    shop.exec(R"(
        INSERT INTO sales (month, client, units) VALUES (1, 1, 70), (5, 8, 3);
        UPDATE sales SET month = 2, units = units + 1 WHERE id % 9 = 1;
        DELETE FROM sales WHERE units = (SELECT max(units) FROM sales WHERE units > 80);
        INSERT INTO clients SELECT coalesce(max(id), 0) + 1, 'new' FROM clients)");
}

void ShopTest::expect_live_right(Connection& shop, bool with_sealed_rows) {
    for (const ShopRollup& rollup : shop_rollups)
        EXPECT_EQ(shop_difference(shop, rollup, "_live", with_sealed_rows), "") << rollup.name << "_live";
}

void ShopTest::expect_right(Connection& shop, bool with_sealed_rows) {
    expect_live_right(shop, with_sealed_rows);
    shop.exec("SELECT rollup.refresh('grand_total', 'incremental')");
    EXPECT_EQ(shop.value("SELECT rollup.wait('by_region'), count(*) FROM rollup.culprits('by_region')"), "t|0");
    std::string found;
    const auto all_agree = [&] {
        found.clear();
        for (const ShopRollup& rollup : shop_rollups) {
            const std::string lines = shop_difference(shop, rollup, "", with_sealed_rows);
            if (!lines.empty()) found += fmt::format("{}: {}\n", rollup.name, lines);
        }
        return found.empty() && shop.value("SELECT DISTINCT state FROM rollup.status") == "fresh";
    };
    EXPECT_TRUE(eventually(all_agree)) << found << shop.value("SELECT name, state, last_error FROM rollup.status");
}

void ShopTest::expect_working(Connection& shop, bool with_sealed_rows) {
    expect_right(shop, with_sealed_rows);
    write(shop);
    EXPECT_EQ(shop.value("SELECT method FROM rollup.refresh('totals', 'incremental')"), "delta");
    expect_right(shop, with_sealed_rows);
}

}  // namespace rollup::test
