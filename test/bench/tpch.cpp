// How much quicker than its query each of TPC-H's rollups is refreshed.

#include "bench/tpch.h"

#include <algorithm>
#include <map>
#include <numeric>

#include <fmt/format.h>

#include "bench/measures.h"
#include "bench/timing.h"

namespace rollup::test::bench {
namespace {

struct ChangedTable {
    const char* name;
    const char* key;
    const char* update;
};

constexpr std::array changed_tables{
    ChangedTable{"lineitem", "l_order * 8::bigint + l_number",
                 "l_quantity = 51 - l_quantity, l_price = l_price + 1, l_received = l_received + 1"},
    ChangedTable{"orders", "o_key", "o_price = o_price + 1, o_date = o_date + 1"},
    ChangedTable{"customer", "c_key", "c_balance = c_balance + 1"},
    ChangedTable{"partsupp", "ps_part * 1000003::bigint + ps_supplier",
                 "ps_available = ps_available + 1, ps_cost = ps_cost + 1"},
};

constexpr std::array changes_in_turn{
    "CREATE TEMP TABLE gone_{name} AS WITH d AS (DELETE FROM {name} WHERE {chosen} RETURNING *) TABLE d",
    "UPDATE {name} SET {update} WHERE {chosen}",
    "INSERT INTO {name} TABLE gone_{name}; DROP TABLE gone_{name}",
};

double processor_time_for(Connection& db, const std::string& sql) {
    const double before = processor_milliseconds(db);
    db.exec(sql);
    return processor_milliseconds(db) - before;
}

// One figure for each of the queries, by its number.
Figures compare_with_queries(Database& db, const std::vector<int>& numbers, int rounds) {
    // The writer's temporary tables must not cost the refreshing session its caches.
    Connection writer(db.conninfo);
    std::map<int, Samples> queries;
    std::map<int, Samples> refreshes;
    for (int round = 0; round <= rounds; round++) {
        std::map<int, Samples> times;
        for (const char* change : changes_in_turn) {
            const long long salt = writer.number("SELECT nextval('salts')") % 1000;
            for (const auto& [name, key, update] : changed_tables) {
                writer.exec(fmt::format(fmt::runtime(change), fmt::arg("name", name), fmt::arg("update", update),
                                        fmt::arg("chosen", fmt::format("abs(hashint8({}) % 1000) = {}", key, salt))));
            }
            for (const int n : numbers)
                times[n].push_back(
                    processor_time_for(db.session, fmt::format("SELECT rollup.refresh('q{}', 'incremental')", n)));
        }
        db.require_incremental();
        if (round == 0) continue;
        for (const int n : numbers) {
            refreshes[n].push_back(median(times[n]));
            queries[n].push_back(processor_time_for(db.session, tpch_queries.at(n - 1)));
        }
    }
    Figures figures;
    for (const int n : numbers) {
        const Target target{.at_least = n == 11 || n == 17 || n == 21 || n == 22 ? 5.0 : 0};
        figures.push_back(ratio_of(fmt::format("Q{}", n), queries[n], refreshes[n], "ms", target));
    }
    return figures;
}

}  // namespace

Figures tpch(Lab& lab) {
    Database db = lab.empty_database();
    load_tpch(db.session, std::max(static_cast<double>(lab.options.rows) / 50e6, 0.01));
    std::vector<int> numbers(tpch_queries.size());
    std::iota(numbers.begin(), numbers.end(), 1);
    for (const int n : numbers) db.add_rollup(fmt::format("q{}", n), tpch_queries.at(n - 1), "manual");
    // The backend must do all the work, for its processor time to be the statement's.
    db.session.exec("SET max_parallel_workers_per_gather = 0; SET jit = off; SET rollup.rewrite = off");
    db.session.exec("CREATE SEQUENCE salts");
    db.warm_up();

    Figures figures = compare_with_queries(db, numbers, lab.options.rounds);
    Samples ratios;
    for (const Figure& figure : figures) ratios.push_back(figure.value);
    figures.push_back({"median", median(ratios), "of the 22 queries", {.at_least = 40}});

    db.session.exec("CREATE INDEX ON customer (c_balance)");
    figures.push_back(compare_with_queries(db, {22}, lab.options.rounds).at(0));
    figures.back().subject += ", balance indexed";
    db.check();
    return figures;
}

}  // namespace rollup::test::bench
