// The choice behind method => 'auto'. It is a pure function of sizes and of the rollup's own earlier timings.
#pragma once

#include "core/standard.h"

namespace rollup::core {

struct SourceSize {
    double rows;  // the planner's estimate
    double changes;
    bool joined;  // a change to one of its rows touches every row that joins it
};
using Workload = std::vector<SourceSize>;

struct Timings {
    struct Sample {
        double share;  // of the data that the changes touched
        double cost;   // seconds for each row of the sources
    };
    using Curve = std::vector<Sample>;  // by share

    double rows = 0;  // of the sources, at the last full refresh
    Curve full{};     // rises with the share too, since a full refresh writes the rows that differ
    Curve incremental{};

    [[nodiscard]] std::vector<double> encode() const;
    static Timings decode(std::span<const double> numbers);

    void learn_full(const Workload& workload, double seconds);
    void learn_incremental(const Workload& workload, double seconds);
};

struct Choice {
    bool full;
    std::string reason;
};

Choice choose_method(const Workload& workload, const Timings& timings);

// The shares of the work that remain under a reader's conditions.
struct Narrowing {
    double groups = 1;  // of the groups that the changes are applied to
    double query = 1;   // of the query's cost, which an index on a source may make tiny
};

// About how long the whole query takes, going by the full refreshes.
double query_seconds(const Workload& workload, const Timings& timings);

// Whether a live read is quicker by the query than by merging the changes.
bool prefers_query(const Workload& workload, const Timings& timings, const Narrowing& narrowing);

}  // namespace rollup::core
