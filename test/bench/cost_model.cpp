// Scores method => 'auto' against the two forced methods. See README.md in this folder.

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include <fmt/format.h>

#include "bench/measures.h"
#include "bench/timing.h"
#include "support/cluster.h"
#include "support/oracle.h"

namespace rollup::test::bench {
namespace {

constexpr double tolerance = 1.25;

struct Shape {
    const char* name;
    const char* query;
};

constexpr std::array shapes{
    Shape{"few_groups", "SELECT kind, count(*), sum(amount), avg(amount) FROM events GROUP BY 1"},
    Shape{"many_groups", "SELECT account, count(*), sum(amount), max(amount) FROM events GROUP BY 1"},
    Shape{"join", "SELECT region, kind, sum(amount) FROM events e JOIN accounts a ON a.id = e.account GROUP BY 1, 2"},
    Shape{"median", "SELECT account, percentile_disc(0.5) WITHIN GROUP (ORDER BY amount) FROM events GROUP BY 1"},
    Shape{"window", "SELECT id, sum(amount) OVER (PARTITION BY account ORDER BY id) FROM events WHERE account <= 2000"},
    Shape{"top_of_each", "SELECT DISTINCT ON (account) account, id FROM events ORDER BY account, amount DESC, id"},
    Shape{"projection", "SELECT id, amount * 2 AS doubled FROM events WHERE kind < 4"},
};

// Rows that are updated, of every 10,000.
constexpr std::array shares{1, 10, 100, 300, 1000, 3000, 10'000};

enum Method : size_t { automatic, incremental, full };
constexpr std::array method_names{"auto", "incremental", "full"};

struct Point {
    struct Refresh {
        double milliseconds;
        bool was_full;
    };
    std::array<std::vector<Refresh>, method_names.size()> refreshes;

    // Noise only adds time, so each refresh counts as the quickest of those that went the same way. A wrong choice
    // still weighs on the mean as often as it was made.
    [[nodiscard]] double time(Method method) const {
        const std::vector<Refresh>& all = refreshes.at(method);
        double sum = 0;
        for (const Refresh& refresh : all) {
            double quickest = refresh.milliseconds;
            for (const Refresh& other : all) {
                if (other.was_full == refresh.was_full) quickest = std::min(quickest, other.milliseconds);
            }
            sum += quickest;
        }
        return sum / static_cast<double>(all.size());
    }
};
using Points = std::array<std::array<Point, shares.size()>, shapes.size()>;

// Each method has a rollup of its own, so all get the same changes and 'auto' learns nothing from the others.
std::string rollup_name(const Shape& shape, size_t method) {
    return fmt::format("{}_{}", shape.name, method_names.at(method));
}

void set_up(Connection& db, long long source_rows) {
    db.exec(fmt::format(R"(
        CREATE EXTENSION rollup;
        SELECT setseed(0);
        CREATE TABLE accounts (id int PRIMARY KEY, region int NOT NULL);
        INSERT INTO accounts SELECT n, n % 50 FROM generate_series(1, 10000) n;
        CREATE TABLE events (id int PRIMARY KEY, account int NOT NULL, kind int NOT NULL, amount int NOT NULL);
        INSERT INTO events SELECT n, 1 + floor(random() * 10000), floor(random() * 20), random() * 1000
        FROM generate_series(1, {}) n;
        CREATE INDEX ON events (account))",
                        source_rows));
    db.exec("VACUUM ANALYZE");
    for (const Shape& shape : shapes) {
        for (size_t method = 0; method < method_names.size(); method++) {
            db.exec(fmt::format("SELECT rollup.create('{}', {}, 'manual')", rollup_name(shape, method),
                                quote_literal(shape.query)));
        }
    }
}

void time_methods(Connection& db, const Shape& shape, size_t round, Point& point) {
    // Whichever goes first finds the caches cold, so six rounds have all six orders.
    std::array<size_t, method_names.size()> order{automatic, incremental, full};
    for (size_t earlier = 0; earlier < round; earlier++) std::ranges::next_permutation(order);
    for (const size_t method : order) {
        const double before = processor_milliseconds(db);
        const std::string used = db.value(fmt::format("SELECT method FROM rollup.refresh('{}', '{}')",
                                                      rollup_name(shape, method), method_names.at(method)));
        point.refreshes.at(method).push_back({processor_milliseconds(db) - before, used == "full"});
        if (method == incremental && used == "full")
            throw std::runtime_error(rollup_name(shape, method) + " was not kept incrementally");
    }
}

Points sweep(Connection& db, size_t rounds) {
    Points points;
    std::array<size_t, shares.size()> order{};
    std::iota(order.begin(), order.end(), 0);
    for (size_t round = 0; round < rounds; round++) {
        // In rising order, each point would tell the model what to expect of the next.
        std::ranges::shuffle(order, std::mt19937(round));
        for (const size_t share : order) {
            // Just as many rows each time, spread over the table, and other ones in each round.
            db.exec(
                fmt::format("UPDATE events SET amount = random() * 1000 WHERE (id::bigint + {}) * 7919 % 10000 < {}",
                            round * 1009, shares[share]));
            db.exec("VACUUM");
            for (size_t shape = 0; shape < shapes.size(); shape++)
                time_methods(db, shapes[shape], round, points[shape][share]);
        }
    }
    return points;
}

void require_right_results(Connection& db) {
    for (const Shape& shape : shapes) {
        for (size_t method = 0; method < method_names.size(); method++) {
            const std::string found = difference(db, rollup_name(shape, method), shape.query);
            if (!found.empty()) throw std::runtime_error(rollup_name(shape, method) + " is wrong: " + found);
        }
    }
}

Figures report(const Points& points) {
    size_t good_points = 0;
    size_t good_choices = 0;
    size_t choices = 0;
    fmt::print("{:<12} {:>7} {:>9} {:>11} {:>9} {:>9}  auto chose\n", "shape", "changed", "auto ms", "incremental",
               "full", "auto/best");
    for (size_t shape = 0; shape < shapes.size(); shape++) {
        for (size_t share = 0; share < shares.size(); share++) {
            const Point& point = points[shape][share];
            const double best = std::min(point.time(incremental), point.time(full));
            const double ratio = point.time(automatic) / best;
            good_points += ratio <= tolerance;
            std::string chosen;
            for (const Point::Refresh& refresh : point.refreshes[automatic]) {
                chosen += refresh.was_full ? 'F' : 'i';
                good_choices += point.time(refresh.was_full ? full : incremental) <= tolerance * best;
                choices++;
            }
            fmt::print("{:<12} {:>6}% {:>9.1f} {:>11.1f} {:>9.1f} {:>9.2f}  {}{}\n", shapes[shape].name,
                       shares[share] / 100.0, point.time(automatic), point.time(incremental), point.time(full), ratio,
                       chosen, ratio <= tolerance ? "" : "  missed");
        }
    }
    const auto share_of = [](const char* subject, size_t good, size_t all, Target target) {
        return Figure{subject, static_cast<double>(good) / static_cast<double>(all),
                      fmt::format("{} of {} within {} times the better method", good, all, tolerance), target};
    };
    return {share_of("points", good_points, shapes.size() * shares.size(), {.at_least = 0.9}),
            share_of("choices", good_choices, choices, {})};
}

}  // namespace

Figures cost_model(Lab& lab) {
    // The backend must do all the work, for its processor time to be the refresh's.
    const Cluster cluster(Settings{{"autovacuum", "off"},
                                   {"max_parallel_workers_per_gather", "0"},
                                   {"shared_buffers", "512MB"},
                                   {"max_wal_size", "4GB"}});
    Connection db = cluster.connect();
    // With fewer rows the smallest share would be none.
    set_up(db, std::max(lab.options.rows / 25, 10'000LL));
    const Points points = sweep(db, lab.options.rounds + 1);
    require_right_results(db);
    return report(points);
}

}  // namespace rollup::test::bench
