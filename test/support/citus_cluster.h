#pragma once

#include <deque>

#include "support/cluster.h"

namespace rollup::test {

/// Throwaway servers that preload Citus and the extension. Node 0 is the coordinator.
class CitusCluster {
public:
    /// Whether the server under test has Citus.
    static bool is_available();

    /// The workers have Citus, but the coordinator has no extension yet and knows no node.
    explicit CitusCluster(int workers, const Settings& settings = {});

    Cluster& node(int number) { return nodes_.at(number); }
    int workers() const { return static_cast<int>(nodes_.size()) - 1; }
    /// Its host and port, as arguments for Citus's functions.
    std::string address(int number) const;

    /// Creates Citus on the coordinator, and adds the first workers.
    void form(Connection& coordinator, int workers) const;
    /// Starts a node that was stopped, and ends the two-phase commits that it had prepared.
    void bring_back(int number);
    int crashed_processes() const;

private:
    std::deque<Cluster> nodes_;
};

/// As `difference`, but each side is read by itself, since Citus plans few set operations. The judge may be another
/// database.
std::string difference_apart(Connection& connection, const std::string& relation, Connection& judge,
                             const std::string& query);

}  // namespace rollup::test
