#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/connection.h"

namespace rollup::test {

using Settings = std::map<std::string, std::string>;

class Cluster;

/// Makes a streaming standby.
struct StandbyOf {
    const Cluster& primary;
};

/// Stops the older server, and takes its data through pg_upgrade to the programs in `bindir`.
struct UpgradeOf {
    Cluster& older;
    std::string bindir;
};

/// Uses the programs, and with them the extension, of another installation of the same server.
struct InstalledIn {
    std::string bindir;
};

/// A throwaway server in a temporary folder, reachable only through a Unix socket there. It runs from construction
/// to destruction, with the extension preloaded and allowed as an output plugin unless the settings say otherwise.
/// The server's programs come from the folder that ROLLUP_TEST_BINDIR names.
class Cluster {
public:
    explicit Cluster(const Settings& settings = {});
    explicit Cluster(StandbyOf origin);
    explicit Cluster(const UpgradeOf& origin);
    Cluster(const InstalledIn& origin, const Settings& settings);
    ~Cluster();
    Cluster(const Cluster&) = delete;
    Cluster& operator=(const Cluster&) = delete;

    /// Takes effect at the next start or reload.
    void configure(const Settings& settings);
    void start();
    void stop();
    void restart();
    /// Restarts with the extension under test.
    void restart_in_default_installation();
    /// Stops without a checkpoint, so that the next start recovers from the WAL.
    void crash();

    std::string conninfo(const std::string& database = "postgres", const std::string& user = "postgres") const;
    Connection connect(const std::string& database = "postgres", const std::string& user = "postgres") const;
    /// Waits out a recovery that the server began by itself.
    void wait_until_ready() const;

    /// Runs one of the server's programs, such as pg_dump, and returns what it printed. Throws that if it fails.
    std::string client(const std::string& program, std::vector<std::string> arguments) const;
    /// For a file that goes with the cluster.
    std::string path(const std::string& name) const { return folder_ + "/" + name; }

    std::string log() const;
    /// How many server processes a signal has ended.
    int crashed_processes() const;

private:
    // The others delegate to this one, so that the destructor cleans up after them if they throw.
    Cluster(std::string bindir, const std::string& folder);
    void initialize(const Settings& settings);
    void run(const std::string& program, std::vector<std::string> arguments) const;

    std::string bindir_;
    std::string folder_;
    std::string data_;
};

}  // namespace rollup::test
