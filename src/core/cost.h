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
        double ratio;  // the refresh's time over that of a full one
    };
    double full_seconds = 0;
    double full_rows = 0;
    std::vector<Sample> samples{};  // by share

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

}  // namespace rollup::core
