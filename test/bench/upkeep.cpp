// What it takes to bring a summary up to date, beside a materialized view.

#include <algorithm>
#include <functional>
#include <optional>

#include <fmt/format.h>

#include "bench/measures.h"
#include "bench/timing.h"

namespace rollup::test::bench {
namespace {

/// Prepares a round's change, and returns the statement that makes it.
using Change = std::function<std::string(Connection&, int round)>;

Change one_percent_more(const Workload& workload) {
    return [&](Connection& db, int round) { return workload.prepare_append(db, round, workload.rows / 100); };
}

Change scattered_updates(const Workload& workload) {
    return [&](Connection& db, int round) {
        return workload.prepare_update(db, round, workload.rows / 1000, "units = units / 2");
    };
}

/// The view is left empty: its first refresh is a sample like the others.
void add_view(Database& db, const std::string& query) {
    db.session.exec("CREATE MATERIALIZED VIEW recomputed AS " + query + " WITH NO DATA");
}

double refresh_view(Database& db) { return milliseconds_for(db.session, "REFRESH MATERIALIZED VIEW recomputed"); }

/// A write that was quicker than the bare table's is noise, and earns no credit.
Figure saving(const std::string& subject, double full, const Samples& bare_writes, Samples writes, double refresh,
              Target target = {}) {
    std::ranges::transform(writes, bare_writes, writes.begin(), std::minus());
    const double slowdown = std::max(median(writes), 0.0);
    if (slowdown + refresh == 0) return {subject, 0, "lost in the noise: try more rows or rounds"};
    return {subject, full / (slowdown + refresh),
            fmt::format("{} over {} ms in the write and {} in the refresh", rounded(full), rounded(slowdown),
                        rounded(refresh)),
            target};
}

Figures upkeep(Lab& lab, const std::string& query, const Change& change, double target) {
    Database bare = lab.loaded_database();
    Database rolled = lab.loaded_database();
    std::optional<Database> by_hand;
    add_view(bare, query);
    rolled.add_rollup("summary", query, "manual");
    if (query == additive_query) by_hand.emplace(lab.loaded_database()).add_triggers_by_hand();

    const auto write = [&](Database& db, int round) { return milliseconds_for(db.session, change(db.session, round)); };
    Samples full;
    Samples refreshes;
    std::vector<Contender> contenders{
        [&](int round) {
            const double took = write(bare, round);
            // It takes far longer than the rest of a round, and varies less.
            if (round % 4 == 0) full.push_back(refresh_view(bare));
            return took;
        },
        [&](int round) {
            const double took = write(rolled, round);
            refreshes.push_back(milliseconds_for(rolled.session, "SELECT rollup.refresh('summary')"));
            return took;
        }};
    bare.warm_up();
    rolled.warm_up();
    if (by_hand) {
        by_hand->warm_up();
        contenders.emplace_back([&](int round) { return write(*by_hand, round); });
    }
    const auto writes = take_turns(lab.options.short_rounds(), contenders);

    rolled.check();
    Figures figures{saving("rollup", median(full), writes[0], writes[1], median(refreshes), {.at_least = target})};
    if (by_hand) {
        by_hand->check();
        figures.push_back(saving("hand-written", median(full), writes[0], writes[2], 0));
    }
    return figures;
}

}  // namespace

Figures append_additive(Lab& lab) { return upkeep(lab, additive_query, one_percent_more(lab.workload), 120); }

Figures append_join(Lab& lab) { return upkeep(lab, star_query, one_percent_more(lab.workload), 150); }

Figures update_additive(Lab& lab) { return upkeep(lab, additive_query, scattered_updates(lab.workload), 60); }

Figures update_non_additive(Lab& lab) { return upkeep(lab, non_additive_query, scattered_updates(lab.workload), 80); }

Figures freshness(Lab& lab) {
    Database rolled = lab.loaded_database();
    Database by_hand = lab.loaded_database();
    rolled.add_rollup("summary", additive_query, "eager");
    by_hand.add_triggers_by_hand();
    add_view(by_hand, additive_query);
    rolled.warm_up();
    by_hand.warm_up();

    const int rounds = 3 * lab.options.rounds;
    const auto waits = take_turns(rounds, {[&](int) { return rolled.time_to_show_after_rest(); },
                                           [&](int) { return by_hand.time_to_show_after_rest(); }});
    // Not among the turns, since an idle worker would leave meanwhile.
    const Samples full(rounds, median({refresh_view(by_hand), refresh_view(by_hand), refresh_view(by_hand)}));
    rolled.check();
    by_hand.check();
    return {ratio_of("rollup", full, waits[0], "ms", {.at_least = 1000}),
            ratio_of("hand-written", full, waits[1], "ms")};
}

}  // namespace rollup::test::bench
