// What readers gain, and what the others pay for it.

#include <algorithm>

#include <fmt/format.h>

#include "bench/measures.h"
#include "bench/timing.h"

namespace rollup::test::bench {
namespace {

void leave_100_changes(const Workload& workload, Database& db) {
    for (int batch = 0; batch < 10; ++batch) db.session.exec(workload.prepare_append(db.session, batch, 10));
}

Database pgbench_database(Lab& lab) {
    Database db = lab.empty_database();
    db.pgbench({"--initialize", fmt::format("--scale={}", std::max(lab.options.rows / 500'000, 1LL))});
    return db;
}

}  // namespace

Figures live_read(Lab& lab) {
    Database db = lab.loaded_database();
    db.add_rollup("summary", additive_query, "manual");
    db.warm_up();

    const auto last_month_of = [&](const char* relation) -> Contender {
        const std::string script = fmt::format(
            "\\set customer random(0, 999)\n"
            "SELECT * FROM {} WHERE customer = :customer AND day >= '2025-03-12'",
            relation);
        return [&, script](int) { return db.throughput(script, 1, lab.options.short_seconds()); };
    };
    const auto compare = [&](const char* subject, double target) {
        const auto rates = take_turns(lab.options.rounds, {last_month_of("summary"), last_month_of("summary_live")});
        return ratio_of(subject, rates[1], rates[0], "tps", {.at_least = target});
    };
    const Figure at_rest = compare("nothing pending", 0.9);
    leave_100_changes(lab.workload, db);
    const Figure pending = compare("rollup", 0.8);
    db.require_equal("summary_live", additive_query);
    db.check();
    return {pending, at_rest};
}

namespace {

Figures report_from(Lab& lab, const std::string& query, const std::string& report, double target) {
    Database db = lab.loaded_database();
    db.add_rollup("summary", query, "manual");
    db.warm_up();
    Connection rewriting(db.conninfo);
    rewriting.exec("SET rollup.rewrite = on");
    if (rewriting.value("EXPLAIN " + report).find("summary") == std::string::npos)
        throw std::runtime_error("the planner does not answer the report from the rollup");

    const auto times = take_turns(lab.options.rounds, {[&](int) { return milliseconds_for(db.session, report); },
                                                       [&](int) { return milliseconds_for(rewriting, report); }});
    leave_100_changes(lab.workload, db);
    if (rewriting.value(report + " ORDER BY 1") != db.session.value(report + " ORDER BY 1"))
        throw std::runtime_error("the rewritten report is wrong");
    db.check();
    return {ratio_of("rollup", times[0], times[1], "ms", {.at_least = target})};
}

}  // namespace

Figures rewritten_read(Lab& lab) {
    return report_from(lab, additive_query,
                       "SELECT date_trunc('month', at), sum(units) FROM usage WHERE customer = 42 GROUP BY 1", 500);
}

Figures ragged_read(Lab& lab) {
    return report_from(lab, "SELECT date_trunc('hour', at), count(*), sum(units) FROM usage GROUP BY 1",
                       "SELECT date_trunc('day', at), sum(units) FROM usage"
                       " WHERE at BETWEEN '2025-01-05 10:17:03' AND '2025-04-05 10:17:03' GROUP BY 1",
                       100);
}

Figures planner_hook(Lab& lab) {
    // Both servers are new, so that they differ in nothing else.
    Lab without_library(lab.options, {{"shared_preload_libraries", ""}});
    Lab with_library(lab.options);
    Database plain = pgbench_database(without_library);
    Database hooked = pgbench_database(with_library);
    hooked.add_rollup("summary", "SELECT bid, count(*), sum(abalance) FROM pgbench_accounts GROUP BY 1", "eager");

    // This is for pgbench's sessions. The one that judges the rollup is open already, and keeps the rewrite off.
    hooked.session.exec("ALTER ROLE postgres SET rollup.rewrite = on");

    // The simple protocol plans every statement.
    const auto select_only = [&lab](Database& db) -> Contender {
        db.warm_up();
        return [&lab, &db](int) { return db.throughput({"--select-only"}, lab.options.short_seconds()); };
    };
    const auto rates = take_turns(lab.options.short_rounds(), {select_only(plain), select_only(hooked)});
    hooked.session.exec("UPDATE pgbench_accounts SET abalance = aid WHERE aid <= 100");
    hooked.check();
    return {ratio_of("rollup", rates[1], rates[0], "tps")};
}

}  // namespace rollup::test::bench
