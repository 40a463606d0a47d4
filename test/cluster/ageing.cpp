// The worker seals and expires groups by their age.

#include <map>
#include <vector>

#include <fmt/format.h>

#include "cluster/fixture.h"

namespace rollup::test {
namespace {

class Ageing : public ClusterTest {
protected:
    Ageing()
        : ClusterTest(Settings{{"rollup.sweep_interval", "1s"}, {"wal_level", "logical"}, {"autovacuum", "off"}}) {}

    void SetUp() override {
        db.exec(R"(
            SET TimeZone = 'UTC';
            CREATE TABLE events (at timestamptz NOT NULL, customer int, units int) PARTITION BY RANGE (at))");
    }

    /// A row for each of the last 100 days.
    void add_history() {
        db.exec(R"(
            CREATE TABLE all_events PARTITION OF events (PRIMARY KEY (at)) DEFAULT;
            INSERT INTO events SELECT now() - n * interval '1 day', 1, 1 FROM generate_series(0, 99) n)");
    }

    static std::string seals_of(const std::string& name) {
        return "SELECT kind FROM rollup.seals WHERE name = '" + name + "'::regclass ORDER BY 1";
    }
};

TEST_F(Ageing, NeverSealsABucketWhileItLasts) {
    add_history();
    db.exec(R"(
        CREATE TABLE zones AS SELECT unnest('{Etc/GMT+12, Pacific/Kiritimati}'::text[]) AS zone;
        CREATE TABLE calendar AS
        SELECT day::date, date_trunc('month', day)::date AS month FROM generate_series(now() - '100 days'::interval, now(), '1 day') day)");
    // Each has a row's time for "latest", so the bucket that still lasts is the one with the latest row.
    const std::map<std::string, std::string> queries{
        {"a_months", "SELECT date_trunc('month', at) AS bucket, max(at) AS latest FROM events GROUP BY 1"},
        {"b_quarters",
         "SELECT date_trunc('quarter', bucket)::date AS bucket, max(latest) AS latest FROM a_months GROUP BY 1"},
        {"c_copies", "SELECT bucket, max(latest) AS latest FROM a_months GROUP BY 1"},
        {"d_bins", "SELECT date_bin('10 days', at, '2000-01-01') AS bucket, max(at) AS latest FROM events GROUP BY 1"},
        {"e_epochs",
         "SELECT to_timestamp(floor(extract(epoch FROM at) / 604800) * 604800) AS bucket, max(at) AS latest FROM "
         "events GROUP BY 1"},
        {"f_zones",
         "SELECT zone, (at AT TIME ZONE zone)::date AS bucket, max(at) AS latest FROM events, zones GROUP BY 1, 2"},
        {"g_calendar",
         "SELECT month AS bucket, max(at) AS latest FROM events JOIN calendar ON day = at::date GROUP BY 1"},
        {"h_live", "SELECT bucket, max(latest) AS latest FROM a_months_live GROUP BY 1"},
        {"i_firsts",
         "SELECT at::date AS bucket, min(date_trunc('month', at)) AS first, max(at) AS latest FROM events GROUP BY 1"},
        {"j_cohorts", "SELECT first AS bucket, max(latest) AS latest FROM i_firsts GROUP BY 1"},
        {"k_choices",
         "SELECT CASE WHEN units > 1 THEN at ELSE date_trunc('month', at) END AS bucket, max(at) AS latest FROM events "
         "GROUP BY 1"},
        {"l_casts",
         "SELECT month::timestamp AS bucket, max(at) AS latest FROM events JOIN calendar ON day = at::date GROUP BY "
         "1"}};
    for (const auto& [name, query] : queries) create(name, "manual", query);
    db.exec("SELECT rollup.retain(name, 'bucket', seal_after => '0') FROM rollup.status");
    for (const auto& [name, query] : queries) {
        EXPECT_TRUE(becomes(seals_of(name), "aged")) << name << status(name, "last_error");
        // In the east, days that have ended wait for the west.
        EXPECT_EQ(db.value(fmt::format(R"(
            SELECT count(*) FROM {0} r, rollup.is_sealed('{0}', to_jsonb(r))
            WHERE is_sealed = (latest = (SELECT max(at) FROM events))
              AND (is_sealed OR to_jsonb(r)->>'zone' IS DISTINCT FROM 'Pacific/Kiritimati'))",
                                       name)),
                  "0")
            << name;
    }
}

TEST_F(Ageing, ExpiresAsFarAsTheRollupsDownstreamAreSealed) {
    add_history();
    db.exec(
        "SELECT rollup.create('daily', 'SELECT at::date AS day, avg(units) FROM events GROUP BY 1', capture => 'wal')");
    create("weekly", "on_commit", "SELECT date_trunc('week', day)::date AS week, sum(avg) FROM daily GROUP BY 1");
    db.exec("CREATE TABLE before AS TABLE weekly; SELECT rollup.retain('daily', 'day', '2 days', '10 days')");
    const std::string note = "SELECT state, last_error FROM rollup.status WHERE name = 'daily'::regclass";
    EXPECT_TRUE(
        becomes(note, "fresh|an expiry waits for rollup public.weekly to seal the groups that it would change"));
    EXPECT_EQ(db.value("SELECT count(*) FROM daily"), "100");

    db.exec("SELECT rollup.retain('weekly', 'week', '30 days')");
    EXPECT_TRUE(becomes("SELECT min(day) = date_trunc('week', current_date - 30) FROM daily", "t"));
    db.exec("SELECT rollup.retain('weekly', 'week', '1 day')");
    EXPECT_TRUE(becomes("SELECT current_date - min(day) FROM daily", "10"));
    EXPECT_TRUE(becomes("SELECT count(last_error) FROM rollup.status", "0"));
    EXPECT_TRUE(is_right("weekly_live", "TABLE before"));
    EXPECT_EQ(db.value(seals_of("daily")), "aged\nexpired");

    db.exec("SELECT rollup.alter('daily', paused => true), rollup.retain('daily', 'day', '2 days', '5 days')");
    EXPECT_TRUE(becomes(note, "paused|ageing waits, because rollup public.daily is paused"));
}

TEST_F(Ageing, WaitsForTheFirstRows) {
    const std::string query = "SELECT at::date AS day, count(*) FROM events GROUP BY 1";
    create("daily", "manual", query);
    create("swept", "manual", "SELECT date '2020-01-01' AS day");
    db.exec("SELECT rollup.retain('daily', 'day', '5 days', '200 days'), rollup.retain('swept', 'day', '5 days')");
    ASSERT_TRUE(becomes(seals_of("swept"), "aged"));
    add_history();
    EXPECT_TRUE(becomes(seals_of("daily"), "aged\nexpired"));
    EXPECT_TRUE(is_right("daily", query));
}

TEST_F(Ageing, GoesOnAfterARestore) {
    add_history();
    const std::string query = "SELECT at::date AS day, count(DISTINCT units) FROM events GROUP BY 1";
    create("daily", "eager", query);
    db.exec("SELECT rollup.retain('daily', 'day', '5 days', '20 days')");
    ASSERT_TRUE(becomes("SELECT count(*) FROM daily", "21"));
    db.exec(
        "CREATE TABLE before AS TABLE daily; DELETE FROM events WHERE at::date BETWEEN current_date - 30 AND "
        "current_date - 6");
    cluster.client("pg_dump", {"--format=custom", "--file", cluster.path("dump"), cluster.conninfo()});
    db.exec("CREATE DATABASE restored");
    cluster.client("pg_restore",
                   {"--exit-on-error", "--jobs=2", "--dbname", cluster.conninfo("restored"), cluster.path("dump")});
    Connection restored = cluster.connect("restored");
    EXPECT_EQ(restored.value("SELECT rows_written FROM rollup.refresh('daily')"), "0");
    EXPECT_EQ(restored.value("TABLE daily ORDER BY 1"), db.value("TABLE before ORDER BY 1"));
    EXPECT_EQ(restored.value("TABLE rollup.retention"), "daily|day|5 days|20 days");
    restored.exec("SELECT rollup.retain('daily', 'day', '5 days', '10 days')");
    EXPECT_TRUE(eventually([&] { return restored.value("SELECT count(*) FROM daily") == "11"; }));
}

// Raw rows for 3 days, hours for 6, and days for ever. The clock cannot be moved, so the story begins 20 days ago, and
// each day all ages are shortened by one.
TEST_F(Ageing, KeepsSizesFlatBesidePgPartman) {
    if (db.number("SELECT count(*) FROM pg_available_extensions WHERE name = 'pg_partman' AND default_version < '5'") ==
        0)
        GTEST_SKIP() << "pg_partman 4 is not installed";
    db.exec(R"(
        CREATE SCHEMA partman;
        CREATE EXTENSION pg_partman SCHEMA partman;
        SELECT partman.create_parent('public.events', 'at', 'native', 'daily', p_start_partition => (current_date - 21)::text))");
    create("hourly", "eager",
           "SELECT customer, date_trunc('hour', at) AS hour, sum(units) AS units, count(DISTINCT units) FROM events "
           "GROUP BY 1, 2");
    create("daily", "eager",
           "SELECT hour::date AS day, sum(units) AS units, count(DISTINCT customer) FROM hourly GROUP BY 1");
    const std::string stored = R"(
        FROM pg_class WHERE relkind = 'r'
        AND (relname = 'hourly' OR relname ~ '^events_p' OR relnamespace = 'rollup_data'::regnamespace))";
    const std::string rows =
        "SELECT sum((xpath('//n/text()', query_to_xml('SELECT count(*) n FROM ' || oid::regclass, false, false, "
        "'')))[1]::text::int)" +
        stored;
    std::vector<std::pair<long long, long long>> sizes;
    for (int ago = 20; ago > 4; ago--) {
        db.exec(fmt::format(R"(
            INSERT INTO events SELECT current_date - {0} + n % 24 * interval '1 hour', n / 24 % 20, n FROM generate_series(0, 1439) n;
            SELECT rollup.retain('daily', 'day', '{0} days'), rollup.retain('hourly', 'hour', '{1} days', '{2} days'))",
                            ago, ago + 1, ago + 6));
        ASSERT_TRUE(
            becomes(fmt::format("SELECT count(*) FROM rollup.seals WHERE kind = 'expired' AND name = 'hourly'::regclass"
                                " AND predicate LIKE '%' || current_date - {} || '%'",
                                ago + 6),
                    "1"));
        db.exec(
            fmt::format("UPDATE partman.part_config SET retention = '{} days', retention_keep_table = false", ago + 3));
        db.exec("SELECT partman.run_maintenance(p_analyze => false); SELECT rollup.refresh('daily')");
        db.exec("VACUUM");
        sizes.emplace_back(db.number(rows), db.number("SELECT sum(pg_total_relation_size(oid))" + stored));
    }
    const auto& settled = sizes[sizes.size() / 2];
    EXPECT_LE(sizes.back().first, settled.first);
    EXPECT_LE(sizes.back().second, settled.second * 1.1);
    EXPECT_EQ(db.value("SELECT count(*), min(units), max(units), min(count) FROM daily"), "16|1036080|1036080|20");
    EXPECT_EQ(db.value("SELECT count(*) FROM rollup.seals"), "3");
}

}  // namespace
}  // namespace rollup::test
