// The random test. See README.md in this folder.

#include <cstdio>

#include "random/options.h"
#include "random/report.h"
#include "random/shrink.h"

namespace rollup::test {
namespace {

struct Totals {
    uint64_t cases = 0;
    uint64_t failed = 0;
    uint64_t unusable = 0;
    uint64_t statements = 0;
    uint64_t writes_refused = 0;
    uint64_t incremental_refreshes = 0;
    Share definitions;
    Share reports;
};

/// Says whether the server has the sketch extensions.
bool prepare_database(const Cluster& cluster) {
    Connection db = cluster.connect();
    const bool sketches = db.offers("hll") && db.offers("tdigest");
    db.exec("CREATE EXTENSION rollup; " + library_sql(sketches));
    return sketches;
}

void run_one(const Cluster& cluster, const Options& options, Totals& totals) {
    const uint64_t seed = options.seed + totals.cases++;
    Case test = generate_case(seed, options.features);
    test.capture = options.capture;
    const Outcome outcome = run_case(cluster, test);
    totals.unusable += outcome.verdict == Outcome::Verdict::unusable;
    totals.statements += outcome.transcript.size();
    totals.writes_refused += outcome.writes_refused;
    totals.incremental_refreshes += outcome.incremental_refreshes;
    totals.definitions += outcome.definitions;
    totals.reports += outcome.reports;

    if (outcome.verdict == Outcome::Verdict::failed) {
        ++totals.failed;
        fmt::print(
            "\n-- FAILED: {}\n-- To run it again: scripts/test random -- --features {} --capture {} --seed {} --cases "
            "1\n",
            outcome.kind, options.feature_list, options.capture, seed);
        const Failure small = shrink(cluster, {test, outcome}, std::chrono::seconds(options.shrink_seconds));
        fmt::print("{}\n", reproduction(small.test, small.outcome, options.features.sketches));
    } else if (options.verbose) {
        fmt::print("\n-- Seed {} {}\n{}", seed, outcome.kind, reproduction(test, outcome, options.features.sketches));
    }
}

bool run_all(Options options) {
    // A statement that runs away is a failure to report, not one to wait for.
    // Autovacuum would hold locks that the sessions take for each other's.
    Settings settings{
        {"statement_timeout", "60s"}, {"autovacuum", "off"}, {"jit", "off"}, {"log_min_messages", "fatal"}};
    // So would a worker that decodes.
    if (options.capture == "wal") settings.insert({{"wal_level", "logical"}, {"shared_preload_libraries", ""}});
    const Cluster cluster(settings);
    options.features.sketches = prepare_database(cluster);
    fmt::print("seed {}, features {}\n", options.seed, options.feature_list);

    Totals totals;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(options.seconds);
    do {
        run_one(cluster, options, totals);
    } while ((totals.failed == 0 || options.keep_going) &&
             (options.cases > 0 ? totals.cases < options.cases : std::chrono::steady_clock::now() < deadline));

    // Neither a generator that has gone wrong nor a crash that no session noticed may pass for a success.
    const int crashes = cluster.crashed_processes();
    const bool rewrites = totals.reports.tried < 500 || totals.reports.rewritten > totals.reports.tried / 10;
    const bool passed = totals.failed == 0 && crashes == 0 && totals.unusable <= 2 + totals.cases / 10 && rewrites;
    fmt::print("answered from a rollup: {} reports, {} defining queries\n", totals.reports.to_string(),
               totals.definitions.to_string());
    fmt::print(
        "random test {}: {} cases ({} failed, {} unusable), {} statements ({} refused), "
        "{} incremental refreshes, {} crashes\n",
        passed ? "passed" : "failed", totals.cases, totals.failed, totals.unusable, totals.statements,
        totals.writes_refused, totals.incremental_refreshes, crashes);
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
