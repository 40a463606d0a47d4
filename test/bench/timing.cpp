#include "bench/timing.h"

#include <algorithm>
#include <ctime>
#include <numeric>
#include <stdexcept>

#include <fmt/format.h>

namespace rollup::test::bench {

double milliseconds_for(Connection& db, const std::string& sql) {
    const Stopwatch watch;
    db.exec(sql);
    return watch.milliseconds();
}

double processor_milliseconds(int process) {
    clockid_t clock{};
    timespec used{};
    if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &used) != 0)
        throw std::runtime_error("cannot read the backend's processor time");
    return static_cast<double>(used.tv_sec) * 1e3 + static_cast<double>(used.tv_nsec) / 1e6;
}

double median(Samples samples) {
    if (samples.empty()) throw std::runtime_error("the run was too short to take a sample");
    std::ranges::sort(samples);
    return std::midpoint(samples[(samples.size() - 1) / 2], samples[samples.size() / 2]);
}

std::vector<Samples> take_turns(int rounds, const std::vector<Contender>& contenders) {
    std::vector<Samples> samples(contenders.size());
    std::vector<size_t> order(contenders.size());
    std::iota(order.begin(), order.end(), 0);
    for (int round = 0; round < rounds; ++round) {
        for (const size_t next : order) samples[next].push_back(contenders[next](round));
        std::ranges::next_permutation(order);
    }
    return samples;
}

Figure ratio_of(const std::string& subject, const Samples& dividends, const Samples& divisors, const std::string& unit,
                Target target) {
    Samples ratios(dividends.size());
    std::ranges::transform(dividends, divisors, ratios.begin(), std::divides());
    return {subject, median(ratios),
            fmt::format("{} over {} {}; rounds {} to {}", rounded(median(dividends)), rounded(median(divisors)), unit,
                        rounded(std::ranges::min(ratios)), rounded(std::ranges::max(ratios))),
            target};
}

}  // namespace rollup::test::bench
