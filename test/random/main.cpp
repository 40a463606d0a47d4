// The random test. See README.md in this folder.

#include <cstdio>

#include "random/options.h"
#include "random/report.h"
#include "random/shrink.h"
#include "random/dashboard.h"
#include "random/sharded.h"

namespace rollup::test {
namespace {

struct Totals {
    uint64_t cases = 0;
    uint64_t failed = 0;
    uint64_t unusable = 0;
    uint64_t statements = 0;
    uint64_t failed_alike = 0;
    uint64_t refusals = 0;
    uint64_t ddl = 0;
    uint64_t races = 0;
    uint64_t incremental_refreshes = 0;
    Share definitions;
    Share reports;
    Share dashboards;
};

struct Servers {
    Server with_workers{true};
    Server without{false};
};

void run_one_dashboard(const Server& server, uint64_t seed, Totals& totals) {
    const std::string found = run_dashboard(server, seed, totals.dashboards);
    if (found.empty()) return;
    ++totals.failed;
    fmt::print(
        "\n-- FAILED: a dashboard\n-- To run it again: scripts/test random -- --dashboards --seed {} --cases 1\n{}",
        seed, found);
}

void run_one(const Servers& servers, const Options& options, Totals& totals) {
    const uint64_t seed = options.seed + totals.cases++;
    if (options.only_dashboards || seed % 8 == 7) return run_one_dashboard(servers.with_workers, seed, totals);
    const Case test = generate_case(seed, options.features, options.capture);
    const Server& server = test.preloaded ? servers.with_workers : servers.without;
    const Outcome outcome = run_case(server, test);
    totals.unusable += outcome.verdict == Outcome::Verdict::unusable;
    totals.statements += outcome.transcript.size();
    totals.failed_alike += outcome.failed_alike;
    totals.refusals += outcome.refusals;
    totals.ddl += outcome.ddl;
    totals.races += outcome.races;
    totals.incremental_refreshes += outcome.incremental_refreshes;
    totals.definitions += outcome.definitions;
    totals.reports += outcome.reports;

    if (outcome.verdict == Outcome::Verdict::failed) {
        ++totals.failed;
        fmt::print(
            "\n-- FAILED: {}\n-- To run it again: scripts/test random -- --features {} --capture {} --seed {} --cases "
            "1\n",
            outcome.kind, options.feature_list, options.capture, seed);
        const Failure small = shrink(server, {test, outcome}, std::chrono::seconds(options.shrink_seconds));
        fmt::print("{}\n", reproduction(small.test, small.outcome, options.features.sketches));
    } else if (options.verbose) {
        fmt::print("\n-- Seed {} {}\n{}", seed, outcome.kind, reproduction(test, outcome, options.features.sketches));
    }
}

bool run_all(Options options) {
    if (options.on_citus) return run_on_citus(options);
    const Servers servers;
    options.features.sketches = servers.without.has_sketches();
    fmt::print("seed {}, features {}\n", options.seed, options.feature_list);

    Totals totals;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(options.seconds);
    do {
        run_one(servers, options, totals);
    } while ((totals.failed == 0 || options.keep_going) &&
             (options.cases > 0 ? totals.cases < options.cases : std::chrono::steady_clock::now() < deadline));

    // Neither a generator that has gone wrong nor a crash that no session noticed may pass for a success.
    const int crashes = servers.with_workers.crashed_processes() + servers.without.crashed_processes();
    const auto is_reached = [](const Share& share) { return share.tried < 500 || share.rewritten > share.tried / 10; };
    const bool rewrites = is_reached(totals.reports) && is_reached(totals.dashboards);
    const bool passed = totals.failed == 0 && crashes == 0 && totals.unusable <= 2 + totals.cases / 10 && rewrites;
    fmt::print("answered from a rollup: {} reports, {} of dashboards, {} defining queries\n",
               totals.reports.to_string(), totals.dashboards.to_string(), totals.definitions.to_string());
    fmt::print("{} DDL commands, {} races, {} statements that failed in the twin too, {} refusals from the manual\n",
               totals.ddl, totals.races, totals.failed_alike, totals.refusals);
    fmt::print(
        "random test {}: {} cases ({} failed, {} unusable), {} statements, {} incremental refreshes, {} crashes\n",
        passed ? "passed" : "failed", totals.cases, totals.failed, totals.unusable, totals.statements,
        totals.incremental_refreshes, crashes);
    return passed;
}

}  // namespace
}  // namespace rollup::test

int main(int argc, char** argv) {
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    try {
        return rollup::test::run_all(rollup::test::parse_options({argv + 1, argv + argc})) ? 0 : 1;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 2;
    }
}
