#include "support/citus_cluster.h"

#include "support/oracle.h"

namespace rollup::test {

bool CitusCluster::is_available() {
    static const bool found = Cluster().connect().offers("citus");
    return found;
}

CitusCluster::CitusCluster(int workers, const Settings& settings) {
    Settings all = settings;
    all.insert({{"shared_preload_libraries", "citus, rollup"},
                {"max_prepared_transactions", "100"},
                {"wal_level", "logical"},
                // A wait that never ends should fail its test, not hang the suite.
                {"statement_timeout", "2min"},
                {"citus.enable_statistics_collection", "off"},
                {"citus.node_conninfo", "sslmode=disable"},
                {"citus.shard_count", "4"}});
    for (int number = 0; number <= workers; ++number) {
        Cluster& node = nodes_.emplace_back(all);
        Connection db = node.connect();
        node.configure({{"citus.local_hostname", db.value("SHOW unix_socket_directories")}});
        if (db.value("SELECT count(*) FROM pg_settings WHERE name = 'output_plugin_libraries'") == "1")
            node.configure({{"output_plugin_libraries", "pgoutput, citus, rollup"}});
        db.exec("SELECT pg_reload_conf()");
        if (number > 0) db.exec("CREATE EXTENSION citus");
    }
}

std::string CitusCluster::address(int number) const {
    std::string folder = nodes_.at(number).path("");
    folder.pop_back();
    return quote_literal(folder) + ", 5432";
}

void CitusCluster::form(Connection& coordinator, int workers) const {
    coordinator.exec("CREATE EXTENSION citus");
    coordinator.exec("SELECT citus_set_coordinator_host(" + address(0) + ")");
    for (int number = 1; number <= workers; ++number)
        coordinator.exec("SELECT citus_add_node(" + address(number) + ")");
}

void CitusCluster::bring_back(int number) {
    node(number).start();
    for (const Cluster& each : nodes_) each.connect().exec("SELECT recover_prepared_transactions()");
}

int CitusCluster::crashed_processes() const {
    int count = 0;
    for (const Cluster& each : nodes_) count += each.crashed_processes();
    return count;
}

std::string difference_apart(Connection& connection, const std::string& relation, Connection& judge,
                             const std::string& query) {
    return result_difference(connection.exec("TABLE " + relation), relation, judge.exec(query), "the query");
}

}  // namespace rollup::test
