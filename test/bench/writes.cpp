// What a summary costs the writers of its source.

#include <array>
#include <functional>

#include <fmt/format.h>

#include "bench/measures.h"
#include "bench/timing.h"

namespace rollup::test::bench {
namespace {

constexpr int writers = 8;

// With additive_query these make ten. They differ in their keys, measures and captured columns.
constexpr std::array nine_more_queries{
    star_query,
    "SELECT count(*), sum(units) FROM usage",
    "SELECT customer, count(*) FROM usage GROUP BY 1",
    "SELECT customer, max(at) FROM usage GROUP BY 1",
    "SELECT customer, date_trunc('month', at) AS month, sum(units) FROM usage GROUP BY 1, 2",
    "SELECT date_trunc('hour', at) AS hour, count(*), avg(units) FROM usage GROUP BY 1",
    "SELECT date_trunc('day', at) AS day, min(units), max(units) FROM usage GROUP BY 1",
    "SELECT date_trunc('week', at) AS week, count(DISTINCT customer) FROM usage GROUP BY 1",
    "SELECT customer, count(*) FILTER (WHERE units < 10) AS small, sum(units) FROM usage GROUP BY 1",
};

Contender one_row_commits(Database& db, int seconds) {
    db.warm_up();
    return [&db, seconds](int) {
        const double rate = db.throughput(one_row_script, writers, seconds);
        db.catch_up();
        return rate;
    };
}

/// Readies the statement of a round, and returns it.
using Load = std::function<std::string(Connection&, int round)>;

Load insert_a_tenth(const Workload& workload) {
    return [&workload](Connection& db, int round) { return workload.prepare_append(db, round, workload.rows / 10); };
}

Load copy_a_tenth(const Workload& workload) {
    return [&workload](Connection& db, int round) { return workload.prepare_copy(db, round, workload.rows / 10); };
}

Figures large_statements(Lab& lab, const Load& load, void (*arrange)(Connection&) = nullptr) {
    Database bare = lab.loaded_database();
    Database rolled = lab.loaded_database();
    Database by_hand = lab.loaded_database();
    if (arrange)
        for (Database* db : {&bare, &rolled, &by_hand}) arrange(db->session);
    rolled.add_rollup("summary", additive_query, "manual");
    by_hand.add_triggers_by_hand();

    const auto timed = [&load](Database& db) -> Contender {
        db.warm_up();
        return [&load, &db](int round) { return milliseconds_for(db.session, load(db.session, round)); };
    };
    const auto times = take_turns(lab.options.rounds, {timed(bare), timed(rolled), timed(by_hand)});
    rolled.check();
    by_hand.check();
    return {ratio_of("rollup", times[0], times[1], "ms", {.at_least = 0.9}),
            ratio_of("hand-written", times[0], times[2], "ms")};
}

}  // namespace

Figures small_writes(Lab& lab) {
    Database bare = lab.loaded_database();
    Database rolled = lab.loaded_database();
    Database by_hand = lab.loaded_database();
    rolled.add_rollup("summary", additive_query, "eager");
    by_hand.add_triggers_by_hand();

    const int seconds = lab.options.seconds;
    const auto rates = take_turns(lab.options.rounds, {one_row_commits(bare, seconds), one_row_commits(rolled, seconds),
                                                       one_row_commits(by_hand, seconds)});
    rolled.check();
    by_hand.check();
    return {ratio_of("rollup", rates[1], rates[0], "tps", {.at_least = 0.85}),
            ratio_of("hand-written", rates[2], rates[0], "tps")};
}

Figures ten_rollups(Lab& lab) {
    Database bare = lab.loaded_database();
    Database rolled = lab.loaded_database();
    rolled.add_rollup("summary", additive_query, "eager");
    for (size_t i = 0; i < nine_more_queries.size(); ++i)
        rolled.add_rollup(fmt::format("summary_{}", i), nine_more_queries.at(i), "eager");

    const int seconds = lab.options.seconds;
    const auto rates =
        take_turns(lab.options.rounds, {one_row_commits(bare, seconds), one_row_commits(rolled, seconds)});
    rolled.check();
    return {ratio_of("rollup", rates[1], rates[0], "tps", {.at_least = 0.85})};
}

Figures fifty_rollups(Lab& lab) {
    Database bare = lab.loaded_database();
    Database rolled = lab.loaded_database();
    for (int i = 0; i < 50; ++i)
        rolled.add_rollup(
            fmt::format("summary_{}", i),
            fmt::format("SELECT customer % {} AS class, date_trunc('day', at) AS day, count(*), sum(units) "
                        "FROM usage GROUP BY 1, 2",
                        i + 2),
            "1 minute");

    const int seconds = lab.options.seconds;
    const auto rates =
        take_turns(lab.options.rounds, {one_row_commits(bare, seconds), one_row_commits(rolled, seconds)});
    rolled.check();
    return {ratio_of("rollup", rates[1], rates[0], "tps", {.at_least = 0.8})};
}

Figures bulk_write(Lab& lab) { return large_statements(lab, insert_a_tenth(lab.workload)); }

Figures copy_write(Lab& lab) { return large_statements(lab, copy_a_tenth(lab.workload)); }

Figures routed_write(Lab& lab) { return large_statements(lab, insert_a_tenth(lab.workload), partition_usage); }

Figures capture(Lab& lab) {
    // A slot reads the WAL of its whole cluster, so on a shared server it would work during the others' turns.
    Lab logical(lab.options, {{"wal_level", "logical"}});
    Database bare = lab.loaded_database();
    Database triggered = lab.loaded_database();
    Database decoded = logical.loaded_database();
    triggered.add_rollup("summary", additive_query, "eager", "trigger");
    decoded.add_rollup("summary", additive_query, "eager", "wal");

    std::array<Samples, 2> busy_lags;
    const auto write_then_wait = [&lab](Database& db, Samples& lags) -> Contender {
        db.warm_up();
        return [&lab, &db, &lags](int) {
            const double rate = db.throughput(one_row_script, writers, lab.options.seconds);
            lags.push_back(db.time_to_show());
            db.catch_up();
            return rate;
        };
    };
    const auto rates = take_turns(lab.options.rounds,
                                  {one_row_commits(bare, lab.options.seconds), write_then_wait(triggered, busy_lags[0]),
                                   write_then_wait(decoded, busy_lags[1])});

    const auto idle_lags =
        take_turns(lab.options.short_rounds(), {[&](int) { return triggered.time_to_show_after_rest(); },
                                                [&](int) { return decoded.time_to_show_after_rest(); }});
    triggered.check();
    decoded.check();
    return {ratio_of("writes, trigger", rates[1], rates[0], "tps"), ratio_of("writes, wal", rates[2], rates[0], "tps"),
            ratio_of("lag when idle, wal/trigger", idle_lags[1], idle_lags[0], "ms"),
            ratio_of("lag when busy, wal/trigger", busy_lags[1], busy_lags[0], "ms")};
}

}  // namespace rollup::test::bench
