#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/connection.h"

namespace rollup::test {

using Settings = std::map<std::string, std::string>;

/// A throwaway server in a temporary folder, reachable only through a Unix socket there. It runs from construction
/// to destruction, with the extension preloaded and allowed as an output plugin unless the settings say otherwise.
/// The server's programs come from the folder that ROLLUP_TEST_BINDIR names.
class Cluster {
public:
    explicit Cluster(const Settings& settings = {});
    ~Cluster();
    Cluster(const Cluster&) = delete;
    Cluster& operator=(const Cluster&) = delete;

    /// Takes effect at the next start or reload.
    void configure(const Settings& settings);
    void start();
    void stop();
    void restart();
    /// Stops without a checkpoint, so that the next start recovers from the WAL.
    void crash();

    std::string conninfo(const std::string& database = "postgres", const std::string& user = "postgres") const;
    Connection connect(const std::string& database = "postgres", const std::string& user = "postgres") const;
    /// Waits out a recovery that the server began by itself.
    void wait_until_ready() const;

    std::string log() const;
    /// How many server processes a signal has ended.
    int crashed_processes() const;

private:
    void run(const std::string& program, std::vector<std::string> arguments) const;
    void discard() noexcept;

    std::string folder_;
    std::string data_;
};

}  // namespace rollup::test
