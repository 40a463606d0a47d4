#include "bench/database.h"

#include <chrono>
#include <fstream>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include "bench/timing.h"
#include "bench/workload.h"
#include "support/oracle.h"

namespace rollup::test::bench {

void Database::add_rollup(const std::string& name, const std::string& query, const std::string& policy,
                          const std::string& capture) {
    session.exec("CREATE EXTENSION IF NOT EXISTS rollup");
    session.exec(fmt::format("SELECT rollup.create({}, {}, refresh => {}, capture => {})", quote_literal(name),
                             quote_literal(query), quote_literal(policy), quote_literal(capture)));
    summaries_.push_back({name, query});
    has_rollups_ = true;
}

void Database::add_triggers_by_hand() {
    write_triggers_by_hand(session);
    summaries_.push_back({"summary", additive_query});
}

void Database::warm_up() {
    session.exec("VACUUM ANALYZE");
    // The largest go first, so that they are the ones to be pushed out if not all fit.
    session.exec(R"(
        CREATE EXTENSION IF NOT EXISTS pg_prewarm;
        SELECT pg_prewarm(oid) FROM pg_class
        WHERE relnamespace::regnamespace::text IN ('public', 'rollup', 'rollup_data') AND relkind IN ('r', 'i')
        ORDER BY relpages DESC)");
    session.exec("CHECKPOINT");
    warm_since_ = session.value("SELECT now()");
}

std::string Database::pgbench(std::vector<std::string> options) const {
    options.push_back(conninfo);
    return cluster_.client("pgbench", std::move(options));
}

double Database::throughput(std::vector<std::string> options, int seconds) const {
    options.insert(options.end(), {"--no-vacuum", fmt::format("--time={}", seconds)});
    const std::string printed = pgbench(std::move(options));
    const std::string mark = "tps = ";
    const size_t at = printed.find(mark);
    if (at == std::string::npos) throw std::runtime_error("pgbench gave no throughput:\n" + printed);
    return std::stod(printed.substr(at + mark.size()));
}

double Database::throughput(const std::string& script, int clients, int seconds) const {
    const std::string file = cluster_.path("script.sql");
    std::ofstream(file) << script;
    return throughput({"--protocol=prepared", "--file=" + file, fmt::format("--client={}", clients)}, seconds);
}

double Database::time_to_show() {
    const int customer = next_new_customer_++;
    const std::string look = fmt::format("SELECT FROM summary WHERE customer = {}", customer);
    const Stopwatch watch;
    session.exec(fmt::format("INSERT INTO usage (customer, at, units) VALUES ({}, now(), 1)", customer));
    while (session.exec(look).rows.empty()) {
        if (watch.milliseconds() > 60'000) throw std::runtime_error("a new row did not show within a minute");
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return watch.milliseconds();
}

double Database::time_to_show_after_rest() {
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
    return time_to_show();
}

void Database::catch_up() {
    if (!has_rollups_) return;
    require_incremental();
    for (const Summary& summary : summaries_)
        session.exec(fmt::format("SELECT rollup.refresh({}, 'incremental')", quote_literal(summary.name)));
}

void Database::require_incremental() {
    const std::string found = session.value(fmt::format(R"(
        SELECT format('%s was not kept incrementally: %s', name, coalesce(error, reason)) FROM rollup.history
        WHERE started_at > {} AND (method = 'full' OR error IS NOT NULL) LIMIT 1)",
                                                        quote_literal(warm_since_)));
    if (!found.empty()) throw std::runtime_error(found);
}

void Database::require_equal(const std::string& relation, const std::string& query) {
    // The comparison reads each side twice, and the query is the slow one.
    session.exec("DROP TABLE IF EXISTS pg_temp.afresh; CREATE TEMP TABLE afresh AS " + query);
    const std::string found = difference(session, relation, "TABLE afresh", Comparison::by_equality);
    if (!found.empty()) throw std::runtime_error(relation + " is wrong: " + found);
}

void Database::check() {
    catch_up();
    for (const Summary& summary : summaries_) require_equal(summary.name, summary.query);
    if (!has_rollups_) return;
    require_incremental();
    const std::string idle = session.value(R"(
        SELECT name FROM rollup.status EXCEPT SELECT name FROM rollup.history WHERE method IN ('delta', 'recompute'))");
    if (!idle.empty()) throw std::runtime_error("no change reached " + idle);
}

}  // namespace rollup::test::bench
