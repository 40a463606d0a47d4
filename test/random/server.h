#pragma once

#include "support/cluster.h"

namespace rollup::test {

/// A cluster with two databases: one has the extension, and its twin does not.
class Server {
public:
    explicit Server(bool preloaded);

    Connection connect() const { return cluster_.connect("tested"); }
    Connection connect_to_twin() const { return cluster_.connect("twin"); }

    /// Removes what a case has left. Throws SqlError if the extension stands in the way.
    void empty() const;
    /// Makes both databases afresh, which is slower, and works after anything.
    void reset() const;

    bool has_sketches() const { return has_sketches_; }
    int crashed_processes() const { return cluster_.crashed_processes(); }

private:
    Cluster cluster_;
    bool has_sketches_ = false;
};

}  // namespace rollup::test
