#include "random/dashboard.h"

namespace rollup::test {
namespace {

constexpr int rounds = 4;
constexpr int reports_in_each_round = 10;

struct Jump {
    const char* zone;
    const char* at;
};

// By an hour, by half an hour, at midnight, just after it, by a day, and by some minutes.
constexpr Jump known_jumps[] = {{"UTC", "2024-01-31 00:00"},
                                {"America/New_York", "2024-03-10 07:00"},
                                {"America/New_York", "2024-11-03 06:00"},
                                {"Australia/Lord_Howe", "2024-04-06 15:00"},
                                {"Australia/Lord_Howe", "2024-10-05 15:30"},
                                {"America/Sao_Paulo", "2018-11-04 03:00"},
                                {"America/Sao_Paulo", "2018-02-18 02:00"},
                                {"America/Havana", "2023-11-05 05:00"},
                                {"America/St_Johns", "2006-10-29 02:31"},
                                {"Pacific/Apia", "2011-12-30 10:00"},
                                {"Asia/Kathmandu", "1985-12-31 18:30"},
                                {"Europe/Berlin", "1893-03-31 23:06:32"},
                                {"Asia/Kolkata", "1970-01-01 00:00"}};

class Dashboard {
public:
    Dashboard(const Server& server, uint64_t seed) : dice_(seed), db_(server.connect()) {
        for (Jump& jump : jumps_) jump = known_jumps[dice_.below(std::size(known_jumps))];
    }

    std::string run(Share& share) {
        std::string found;
        try {
            set_up();
            for (int round = 0; round < rounds && found.empty(); ++round) found = run_round(share);
        } catch (const SqlError& error) {
            found = error.what();
        }
        return found.empty() ? "" : found + "\n" + join(script_, ";\n") + ";\n";
    }

private:
    void exec(const std::string& sql) { db_.exec(script_.emplace_back(sql)); }

    const Jump& jump() { return jumps_[dice_.below(std::size(jumps_))]; }
    std::string zone() { return dice_.chance(20) ? "UTC" : jump().zone; }

    std::string instant() {
        const int minutes = dice_.pick({1, 30, 60}) * dice_.between(-40, 40);
        return fmt::format("(timestamptz '{} UTC' + interval '{} minutes {} microseconds')", jump().at, minutes,
                           dice_.pick({0, 0, 0, -1, 1}));
    }

    void add_rows(const Jump& around, const std::string& step) {
        exec(fmt::format(R"(INSERT INTO orders (shop, at, kind, n, price) SELECT i % 3, at, nullif(i % 4, 0), i % 11,
            nullif(round(i % 7 / 3.0, (i % 3)::int), 0) FROM generate_series(timestamptz '{0} UTC' - interval '50 hours',
            timestamptz '{0} UTC' + interval '50 hours', '{1}') WITH ORDINALITY s (at, i))",
                         around.at, step));
    }

    void set_up() {
        exec(fmt::format("SET rollup.rewrite = off; SET TimeZone = '{}'", zone()));
        type_ = dice_.pick({"timestamptz", "timestamptz", "timestamptz", "timestamp", "date"});
        exec(
            "CREATE TABLE shops (id int PRIMARY KEY, name text); INSERT INTO shops SELECT i, i FROM generate_series(0, "
            "3) i");
        // A search by order can miss local times in a gap that are compared with an instant, with or without a rollup.
        const bool is_searchable = type_ != "timestamp";
        const bool is_partitioned = is_searchable && dice_.chance(20);
        exec(
            fmt::format("CREATE TABLE orders (shop int NOT NULL REFERENCES shops, at {}, kind int, n int NOT NULL, "
                        "price numeric) {}",
                        type_, is_partitioned ? "PARTITION BY RANGE (at)" : ""));
        if (is_partitioned) {
            exec(
                fmt::format("CREATE TABLE early PARTITION OF orders FOR VALUES FROM (MINVALUE) TO ('{}');"
                            "CREATE TABLE rest PARTITION OF orders DEFAULT",
                            jump().at));
        }
        if (is_searchable && dice_.chance(70)) exec("CREATE INDEX ON orders (at)");
        for (const Jump& around : jumps_) add_rows(around, dice_.pick({"17 minutes", "30 minutes"}));
        exec("INSERT INTO orders VALUES (0, NULL, 1, 1, 1)");
        if (dice_.chance(30)) exec("INSERT INTO orders VALUES (1, 'infinity', 1, 1, 1), (2, '-infinity', 1, 1, 1)");

        // NAME holds the groups of the first, and so their seals matter.
        const char* measures =
            dice_.pick({"count(*) AS c, sum(n) AS s", "count(*) AS c, sum(n) AS s, avg(price), max(n)",
                        "sum(n) AS s, sum(price), max(n), count(DISTINCT n)"});
        exec(
            fmt::format("SELECT rollup.create('r', $$ SELECT shop, kind, {} AS bucket, {} FROM orders {} GROUP BY 1, "
                        "2, 3 $$, 'manual')",
                        bucket(), measures, dice_.chance(20) ? "JOIN shops ON id = shop" : ""));
        if (dice_.chance(20)) {
            // This role is no table's owner, and is there in every server.
            exec(
                "GRANT ALL ON SCHEMA public TO PUBLIC; GRANT SELECT ON orders, shops TO pg_monitor; ALTER TABLE orders "
                "ENABLE ROW LEVEL SECURITY");
            exec(fmt::format("CREATE POLICY own ON orders USING ({})",
                             dice_.chance(50) ? "shop <> 1" : "shop = 1 OR " + range()));
            reader_ = "pg_monitor";
        }
    }

    std::string bucket() {
        if (type_ == "date") return dice_.pick({"date_trunc('week', at)", "date_trunc('month', at)::date"});
        return expand(dice_.pick({"date_trunc('hour', at)", "date_trunc('hour', at)", "date_trunc('day', at)",
                                  "at::date", "date_trunc('minute', at)", "date_trunc('hour', at AT TIME ZONE '{}')",
                                  "date_trunc('day', at AT TIME ZONE '{0}') AT TIME ZONE '{0}'",
                                  "date_bin('15 minutes', at, '2000-01-01')", "floor(extract(epoch FROM at) / 1800)",
                                  "to_timestamp(floor(date_part('epoch', at) / 3600) * 3600)",
                                  "date_trunc('hour', at + interval '1 day')"}),
                      zone());
    }

    std::string moved() {
        std::string time = type_ == "date" ? "at::timestamp" : "at";
        for (int steps = dice_.between(0, 2); steps > 0; --steps) {
            time = expand(dice_.pick({"({} AT TIME ZONE '{}')", "({} AT TIME ZONE '{}')", "{}::timestamp",
                                      "{}::timestamptz", "({} + interval '1 day')", "({} - interval '90 minutes')",
                                      "({} + interval '1 month')", "date_trunc('hour', {})"}),
                          time, zone());
        }
        return time;
    }

    std::string coarser() {
        return expand(
            dice_.pick({"date_trunc('day', {})", "date_trunc('week', {})", "date_trunc('hour', {})", "{}::date",
                        "date_trunc('month', {}::timestamptz, '{}')", "floor(extract(epoch FROM {}) / 7200)",
                        "ceil(date_part('epoch', {}) / 86400) + 0", "extract(hour FROM {})", "extract(dow FROM {})",
                        "to_char({}, 'YYYY-MM-DD')", "date_bin('3 hours', {}, '2000-01-01 00:30')"}),
            moved(), zone());
    }

    std::string range() {
        const std::string bound = instant() + dice_.pick({"", "", "::timestamp", "::date"});
        if (dice_.chance(20)) return fmt::format("at BETWEEN {} AND {}", bound, instant());
        return fmt::format("{} {} {}", dice_.chance(60) ? "at" : moved(), dice_.pick({">=", "<", ">", "<=", "=", "<>"}),
                           dice_.chance(10) ? "(SELECT " + bound + ")" : bound);
    }

    std::string condition() {
        return expand(
            dice_.pick({"{0}", "{0}", "{0} AND {1}", "({0} OR {1})", "({0} OR kind = 1)", "shop = 1", "at IS NULL"}),
            range(), range());
    }

    std::string measure() {
        const std::string some = condition();
        return expand(
            dice_.pick({"count(*)", "sum(n)", "count(*)", "avg(n)", "count(at)", "sum(n) FILTER (WHERE {})",
                        "sum(CASE WHEN {} THEN n ELSE 0.5 END)", "sum(n * 3 - kind)", "count(DISTINCT kind)",
                        "avg(coalesce(price, shop))", "max(n + 1)", "count(DISTINCT n) FILTER (WHERE {})",
                        "percentile_cont(0.3) WITHIN GROUP (ORDER BY n)", "mode() WITHIN GROUP (ORDER BY kind)"}),
            some);
    }

    std::string report() {
        Strings keys;
        if (dice_.chance(60)) keys.push_back(coarser());
        if (dice_.chance(25)) keys.emplace_back(dice_.pick({"shop", "kind"}));
        std::string from = "orders";
        if (dice_.chance(25)) {
            from =
                expand(dice_.pick({"shops LEFT JOIN orders ON id = shop", "shops LEFT JOIN orders ON id = shop AND {}",
                                   "orders FULL JOIN shops ON id = shop", "orders JOIN shops ON id = shop"}),
                       condition());
            keys.emplace_back("name");
        } else if (dice_.chance(12)) {
            from = fmt::format(
                "generate_series({0}, {0} + '2 days', '{1}') d LEFT JOIN orders ON at >= d AND at {2} d + '{1}'",
                instant(), dice_.pick({"1 day", "5 hours"}), dice_.pick({"<", "<="}));
            keys.emplace_back("d");
        }
        const std::string first = measure();
        Strings list = keys;
        list.push_back(first);
        if (dice_.chance(30)) list.push_back(measure());
        std::string sql = fmt::format("SELECT {} FROM {}", join(list), from);
        if (dice_.chance(60)) sql += " WHERE " + condition();
        return keys.empty() ? sql
                            : fmt::format("{} GROUP BY {}({})", sql, dice_.chance(10) ? "ROLLUP " : "", join(keys));
    }

    void change() {
        if (dice_.chance(25)) {
            const std::string bucket = db_.value(fmt::format(
                "SELECT quote_literal(bucket) FROM r WHERE bucket IS NOT NULL ORDER BY bucket OFFSET {} LIMIT 1",
                dice_.below(30)));
            if (!bucket.empty())
                exec(fmt::format("SELECT rollup.{}('r', $$ {} $$)", dice_.pick({"seal", "expire"}),
                                 expand(dice_.pick({"bucket < {}", "bucket = {} AND shop = 1", "kind = 2"}), bucket)));
        }
        if (dice_.chance(40)) exec("SELECT rollup.refresh('r', 'incremental')");
        if (dice_.chance(50)) exec(fmt::format("DELETE FROM orders WHERE n = {} AND {}", dice_.below(11), range()));
        if (dice_.chance(50)) exec("UPDATE orders SET at = at + interval '7 minutes' WHERE kind = 2 AND " + range());
        if (dice_.chance(30)) add_rows(jump(), "7 hours");
    }

    std::string run_round(Share& share) {
        change();
        exec(fmt::format("SET ROLE {}; SET TimeZone = '{}'", reader_, zone()));
        for (int count = 0; count < reports_in_each_round; ++count) {
            const std::string sql = report();
            script_.push_back(fmt::format("{}; {}", rewrite_on, sql));
            std::string found = report_difference(db_, sql, share);
            if (!found.empty()) return found;
            script_.pop_back();
        }
        exec("RESET ROLE");
        return "";
    }

    Dice dice_;
    Connection db_;
    Jump jumps_[2] = {};
    std::string type_;
    std::string reader_ = "NONE";
    Strings script_;
};

}  // namespace

std::string run_dashboard(const Server& server, uint64_t seed, Share& share) {
    server.empty();
    std::string found = Dashboard(server, seed).run(share);
    server.empty();
    return found;
}

}  // namespace rollup::test
