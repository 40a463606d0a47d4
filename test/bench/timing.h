#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "bench/figures.h"
#include "support/connection.h"

namespace rollup::test::bench {

/// One value for each round.
using Samples = std::vector<double>;
using Contender = std::function<double(int round)>;

class Stopwatch {
public:
    double milliseconds() const {
        return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start_).count();
    }

private:
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

double milliseconds_for(Connection& db, const std::string& sql);
/// The processor time that the session's backend has used. Unlike elapsed time, it leaves out the machine's other work.
double processor_milliseconds(int process);
inline double processor_milliseconds(const Connection& db) { return processor_milliseconds(db.backend_pid()); }
double median(Samples samples);

/// Runs each contender once in every round, in another order each time, so that a slow spell of the machine or a cold
/// cache favours none. The result is in the contenders' order.
std::vector<Samples> take_turns(int rounds, const std::vector<Contender>& contenders);

/// The median of the rounds' ratios.
Figure ratio_of(const std::string& subject, const Samples& dividends, const Samples& divisors, const std::string& unit,
                Target target = {});

}  // namespace rollup::test::bench
