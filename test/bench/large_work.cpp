// Work that touches much of a source: a build, a large backlog, and a change to a row that many others are joined to.

#include <algorithm>

#include <fmt/format.h>

#include "bench/measures.h"
#include "bench/timing.h"

namespace rollup::test::bench {

Figures full_build(Lab& lab) {
    Database db = lab.loaded_database();
    db.add_rollup("summary", additive_query, "manual");
    db.warm_up();

    const Contender create_view = [&](int) {
        db.session.exec("DROP MATERIALIZED VIEW IF EXISTS recomputed");
        return milliseconds_for(db.session, fmt::format("CREATE MATERIALIZED VIEW recomputed AS {}", additive_query));
    };
    const Contender create_rollup = [&](int) {
        db.session.exec("SELECT rollup.drop(to_regclass('created'))");
        return milliseconds_for(
            db.session, fmt::format("SELECT rollup.create('created', {}, 'manual')", quote_literal(additive_query)));
    };
    // Without a change, it would have no row to write.
    const Contender refresh_rollup = [&](int round) {
        db.session.exec(lab.workload.prepare_update(db.session, round, lab.workload.rows / 1000, "units = units / 2"));
        return milliseconds_for(db.session, "SELECT rollup.refresh('summary', 'full')");
    };
    const auto times = take_turns(lab.options.rounds, {create_view, create_rollup, refresh_rollup});

    db.session.exec("SELECT rollup.refresh('created', 'incremental')");
    db.require_equal("created", additive_query);
    db.require_equal("summary", additive_query);
    return {ratio_of("create", times[1], times[0], "ms", {.at_most = 1.5}),
            ratio_of("full refresh", times[2], times[0], "ms", {.at_most = 1.5})};
}

Figures large_backlog(Lab& lab) {
    const std::string query =
        "SELECT customer, date_trunc('hour', at) AS hour, count(*), sum(units) FROM copied GROUP BY 1, 2";
    Database db = lab.loaded_database();
    db.session.exec("CREATE TABLE copied (LIKE usage)");
    db.add_rollup("summary", query, "manual");

    Samples folds;
    Samples builds;
    for (int round = 0; round < std::min(lab.options.rounds, 3); ++round) {
        db.session.exec("TRUNCATE copied; SELECT rollup.refresh('summary')");
        db.session.exec("INSERT INTO copied TABLE usage");
        db.warm_up();
        folds.push_back(milliseconds_for(db.session, "SELECT rollup.refresh('summary', 'incremental')"));
        db.require_incremental();
        builds.push_back(milliseconds_for(
            db.session,
            fmt::format("CREATE MATERIALIZED VIEW built AS {}; CREATE INDEX ON built (customer, hour)", query)));
        db.session.exec("DROP MATERIALIZED VIEW built");
    }
    db.check();
    return {ratio_of(db.session.value("SELECT count(*) FROM summary") + " groups", folds, builds, "ms")};
}

Figures dimension_change(Lab& lab) {
    const std::string facts =
        "SELECT name, date_trunc('day', at) AS day, count(*), sum(units) FROM usage JOIN tiers ON tiers.id = tier";
    Database db = lab.loaded_database();
    db.session.exec(R"(
        ALTER TABLE usage ADD tier int GENERATED ALWAYS AS (customer % 5) STORED;
        CREATE INDEX ON usage (tier);
        CREATE TABLE tiers (id int PRIMARY KEY, name text);
        INSERT INTO tiers SELECT n, 'tier ' || n FROM generate_series(0, 4) n)");
    db.add_rollup("summary", facts + " GROUP BY 1, 2", "manual");
    db.warm_up();
    db.session.exec("SET rollup.rewrite = off");

    const Contender refresh = [&](int) {
        db.session.exec("UPDATE tiers SET name = name || '+' WHERE id = 0");
        return milliseconds_for(db.session, "SELECT rollup.refresh('summary', 'incremental')");
    };
    const Contender aggregate = [&](int) {
        return milliseconds_for(db.session, facts + " WHERE tiers.id = 0 GROUP BY 1, 2");
    };
    const auto times = take_turns(lab.options.rounds, {refresh, aggregate});
    db.check();
    return {ratio_of("rollup", times[0], times[1], "ms", {.at_most = 1})};
}

}  // namespace rollup::test::bench
