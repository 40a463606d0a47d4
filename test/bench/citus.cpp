// Upkeep on a Citus cluster: its time, each node's share of it, and what reaches the coordinator.

#include <regex>

#include <fmt/format.h>

#include "bench/measures.h"
#include "bench/timing.h"
#include "support/citus_cluster.h"

namespace rollup::test::bench {
namespace {

struct Spread {
    const char* name;
    const char* query;
    const char* rival;  // what makes the table for `in_full`
    const char* in_full;
    Samples upkeep{};
    Samples full{};
    Samples on_a_node{};
    Samples rows{};
    Samples bytes{};
};

/// The processor time of the sessions that serve the coordinator, on the mean worker.
double node_milliseconds(std::vector<Connection>& workers) {
    double total = 0;
    for (Connection& worker : workers) {
        for (const Row& row :
             worker.exec("SELECT pid FROM pg_stat_activity WHERE application_name LIKE 'citus_internal%'").rows)
            total += processor_milliseconds(std::stoi(row[0].value_or("")));
    }
    return total / static_cast<double>(workers.size());
}

void refresh_once(Spread& spread, Connection& db, std::vector<Connection>& workers) {
    db.exec("SET client_min_messages = debug1");
    db.take_notices();
    const double before = node_milliseconds(workers);
    const Stopwatch watch;
    const std::string method = db.value(fmt::format("SELECT method FROM rollup.refresh('{}')", spread.name));
    spread.upkeep.push_back(watch.milliseconds());
    spread.on_a_node.push_back(node_milliseconds(workers) - before);
    if (method == "full") throw std::runtime_error(fmt::format("{} was refreshed in full", spread.name));
    spread.rows.push_back(0);
    spread.bytes.push_back(0);
    const std::regex traffic(R"(sent (\d+) rows of (\d+) bytes)");
    for (const std::string& notice : db.take_notices()) {
        std::smatch match;
        if (!std::regex_search(notice, match, traffic)) continue;
        spread.rows.back() += std::stod(match[1]);
        spread.bytes.back() += std::stod(match[2]);
    }
    db.exec("RESET client_min_messages");
}

void measure_cluster(const Lab& lab, int count, Figures& figures) {
    // The sessions that refresh must outlast the statement, for their processor time to be read.
    CitusCluster cluster(count, {{"fsync", "on"},
                                 {"wal_level", "replica"},
                                 {"shared_buffers", fmt::format("{}MB", 2048 / count)},
                                 {"work_mem", "64MB"},
                                 {"max_wal_size", "20GB"},
                                 {"checkpoint_timeout", "1h"},
                                 {"statement_timeout", "0"},
                                 {"citus.shard_count", "8"},
                                 {"citus.max_cached_conns_per_worker", "8"},
                                 {"citus.max_cached_connection_lifetime", "-1"}});
    Connection db = cluster.node(0).connect();
    cluster.form(db, count);
    db.exec("CREATE EXTENSION rollup");
    db.exec(
        "CREATE TABLE usage (id bigint, customer int NOT NULL, at timestamptz NOT NULL, units numeric(12, 2) NOT "
        "NULL)");
    db.exec("SELECT create_distributed_table('usage', 'customer')");
    db.exec("INSERT INTO usage " + lab.workload.calls_between(1, lab.workload.rows));
    db.exec("CREATE INDEX ON usage (at)");
    db.exec("VACUUM (FREEZE, ANALYZE) usage");
    std::array spreads{
        Spread{"co_located", additive_query,
               "CREATE TABLE rival AS {} LIMIT 0; SELECT create_distributed_table('rival', 'customer')",
               "TRUNCATE rival; INSERT INTO rival {}"},
        Spread{"across_shards",
               "SELECT date_trunc('day', at) AS day, count(*), avg(units), max(units) FROM usage GROUP BY 1",
               "CREATE MATERIALIZED VIEW view AS {}", "REFRESH MATERIALIZED VIEW view"}};
    for (const Spread& spread : spreads) {
        db.exec(fmt::format("SELECT rollup.create('{}', {}, 'manual')", spread.name, quote_literal(spread.query)));
        db.exec(fmt::format(fmt::runtime(spread.rival), spread.query));
    }
    std::vector<Connection> workers;
    for (int number = 1; number <= count; ++number)
        workers.emplace_back(cluster.node(number).connect()).exec("CHECKPOINT");

    const long long gap = 1000;
    for (int round = 0; round < lab.options.rounds; ++round) {
        const std::string times =
            db.value(fmt::format("SELECT array_agg({}) FROM generate_series({}::bigint, {}, {}) n",
                                 lab.workload.time_of("n"), 1 + round, lab.workload.rows, gap));
        db.exec("UPDATE usage SET units = units + 1 WHERE at = ANY (" + quote_literal(times) + ")");
        for (Spread& spread : spreads) refresh_once(spread, db, workers);
        for (Spread& spread : spreads)
            spread.full.push_back(milliseconds_for(db, fmt::format(fmt::runtime(spread.in_full), spread.query)));
    }
    for (const Spread& spread : spreads) {
        if (const std::string found = difference_apart(db, spread.name, db, spread.query); !found.empty())
            throw std::runtime_error(found);
        const std::string subject = fmt::format("{}, {} node{}", spread.name, count, count > 1 ? "s" : "");
        figures.push_back(ratio_of(subject, spread.full, spread.upkeep, "ms", {.at_least = 20}));
        figures.push_back({subject + ", work", median(spread.on_a_node), "ms of processor time on each node"});
        figures.push_back(
            {subject + ", sent", median(spread.rows), fmt::format("rows, of {} bytes", rounded(median(spread.bytes)))});
    }
}

}  // namespace

Figures citus(Lab& lab) {
    if (!CitusCluster::is_available()) {
        fmt::print("{:<20} skipped, since the server lacks Citus\n", "citus");
        return {};
    }
    Figures figures;
    for (const int workers : {1, 2, 4}) measure_cluster(lab, workers, figures);
    return figures;
}

}  // namespace rollup::test::bench
