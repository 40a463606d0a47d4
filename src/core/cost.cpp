#include "core/cost.h"

namespace rollup::core {
namespace {

// Below this many rows and changes either way is instant, and timings are noise.
constexpr double negligible_rows = 10'000;

// Until there are timings: what a change costs, in rows of a full refresh.
constexpr double first_guess = 1.3;

// Samples within this factor of each other's share stand for the same point.
constexpr double same_share = 1.5;

double total(const Workload& workload, double SourceSize::*field) {
    double sum = 0;
    for (const SourceSize& source : workload) sum += source.*field;
    return sum;
}

double share_of(const Workload& workload) {
    double share = 0;
    for (const SourceSize& source : workload) {
        share += source.changes / std::max(source.joined ? source.rows : total(workload, &SourceSize::rows), 1.0);
    }
    return share;
}

// Between samples the ratio is interpolated. Past the last it grows as it did up to there.
double predicted_ratio(double share, const std::vector<Timings::Sample>& samples) {
    Timings::Sample before{0, 0};
    double slope = first_guess;
    for (const Timings::Sample& sample : samples) {
        const double between = (sample.ratio - before.ratio) / (sample.share - before.share);
        if (share <= sample.share) return before.ratio + (share - before.share) * between;
        // A small refresh is mostly fixed costs, and says little about a much larger one.
        const bool telling = sample.share * 30 >= share && before.share > 0;
        slope = telling ? std::max(between, 0.0) : std::min(slope, sample.ratio / sample.share);
        before = sample;
    }
    return before.ratio + (share - before.share) * slope;
}

}  // namespace

std::vector<double> Timings::encode() const {
    std::vector<double> numbers{full_seconds, full_rows};
    for (const Sample& sample : samples) numbers.insert(numbers.end(), {sample.share, sample.ratio});
    return numbers;
}

Timings Timings::decode(std::span<const double> numbers) {
    if (numbers.size() < 2) return {};
    Timings timings{numbers[0], numbers[1]};
    for (size_t i = 2; i + 1 < numbers.size(); i += 2) timings.samples.push_back({numbers[i], numbers[i + 1]});
    return timings;
}

void Timings::learn_full(const Workload& workload, double seconds) {
    const double rows = std::max(total(workload, &SourceSize::rows), 1.0);
    if (rows > 10 * full_rows) samples.clear();
    // The ratios were taken against the earlier figure.
    for (Sample& sample : samples) sample.ratio *= full_seconds * rows / full_rows / seconds;
    // A sample that keeps saying "full" is never taken again, so it must not last for ever.
    std::erase_if(samples, [](const Sample& sample) { return sample.ratio > 1 && sample.share < 0.01; });
    full_seconds = seconds;
    full_rows = rows;
}

void Timings::learn_incremental(const Workload& workload, double seconds) {
    const double share = share_of(workload);
    const double rows = total(workload, &SourceSize::rows);
    // A full refresh of a much smaller table is no yardstick.
    if (share <= 0 || full_seconds <= 0 || rows < negligible_rows || rows > 10 * full_rows) return;
    const Sample fresh{share, seconds / (full_seconds * rows / full_rows)};
    // More changes cannot cost less, so an older sample that says otherwise was an accident.
    std::erase_if(samples, [&](const Sample& old) {
        const bool near = old.share < share * same_share && share < old.share * same_share;
        return near || (old.share < share && old.ratio > fresh.ratio);
    });
    samples.insert(std::ranges::upper_bound(samples, share, {}, &Sample::share), fresh);
}

Choice choose_method(const Workload& workload, const Timings& timings) {
    const double changes = total(workload, &SourceSize::changes);
    if (changes < negligible_rows && total(workload, &SourceSize::rows) < negligible_rows) {
        return {false, "the sources are too small for the method to matter"};
    }
    const double share = share_of(workload);
    const double ratio = predicted_ratio(share, timings.samples);
    // A plan that reads everything again takes about as long as a full refresh, and a tie is no reason to change.
    return {ratio > 1.1,
            fmt::format(
                "{:.0f} changes touch {:.3g}% of the data; applying them was estimated at {:.2g} times a full refresh",
                changes, share * 100, ratio)};
}

}  // namespace rollup::core
