// Each method has a curve of what it cost for the shares of changed data that it has met. test/bench scores the result.
#include "core/cost.h"

namespace rollup::core {
namespace {

using Sample = Timings::Sample;
using Curve = Timings::Curve;

// Below this many rows and changes either way is instant, and timings are noise.
constexpr double negligible_rows = 10'000;

// Until there are timings: what a change costs, in rows of a full refresh.
constexpr double first_guess = 2;

// A plan that reads everything again takes about as long as a full refresh, and a tie is no reason to change.
constexpr double tie = 1.05;

// What it costs to read a change and pass over it, as a share of applying it.
constexpr double passing_over = 0.25;

// Samples within this factor of each other's share stand for the same point.
constexpr double same_share = 1.5;

// Timings of sources that differ in size by more than this factor say nothing about each other.
constexpr double same_size = 10;

// The share that stands for no changes, since a logarithmic scale has no zero.
constexpr double least_share = 1e-12;

double total(const Workload& workload, double SourceSize::*field) {
    double sum = 0;
    for (const SourceSize& source : workload) sum += source.*field;
    return sum;
}

double rows_of(const Workload& workload) { return std::max(total(workload, &SourceSize::rows), 1.0); }

double share_of(const Workload& workload) {
    double share = 0;
    for (const SourceSize& source : workload)
        share += source.changes / (source.joined ? std::max(source.rows, 1.0) : rows_of(workload));
    return std::max(share, least_share);
}

bool is_comparable(const Timings& timings, double rows) {
    return !timings.full.empty() && rows <= same_size * timings.rows && timings.rows <= same_size * rows;
}

// The position of the first sample at or above the share.
size_t place_of(const Curve& curve, double share) {
    return std::ranges::lower_bound(curve, share, {}, &Sample::share) - curve.begin();
}

double slope(const Sample& low, const Sample& high) { return (high.cost - low.cost) / (high.share - low.share); }

// The query costs the same each time, and the writes grow with the changes.
double full_cost(const Curve& curve, double share) {
    const size_t above = place_of(curve, share);
    if (above == 0) return curve.front().cost;
    const Sample& low = curve[above - 1];
    return above == curve.size() ? low.cost : low.cost + (share - low.share) * slope(low, curve[above]);
}

double incremental_cost(const Curve& curve, double share, double guessed_slope) {
    if (curve.empty()) return share * guessed_slope;
    const size_t above = place_of(curve, share);
    if (above == 0) return curve.front().cost * share / curve.front().share;
    const Sample& low = curve[above - 1];
    if (above < curve.size()) {
        // A power law fits both row deltas, which are linear, and touched groups, which level off.
        const Sample& high = curve[above];
        return low.cost *
               std::pow(high.cost / low.cost, std::log(share / low.share) / std::log(high.share / low.share));
    }
    // A small refresh is mostly fixed costs, and says little about a much larger one.
    const bool telling = above > 1 && low.share * 30 >= share;
    const double growth = telling ? std::max(slope(curve[above - 2], low), 0.0) : guessed_slope;
    return low.cost + (share - low.share) * std::min(growth, low.cost / low.share);
}

void add_sample(Curve& curve, Sample fresh) {
    const auto is_near = [share = fresh.share](const Sample& old) {
        return old.share < share * same_share && share < old.share * same_share;
    };
    // Disturbances only add time. So a quicker refresh replaces the old sample at once, and a slower one raises it step
    // by step.
    if (const auto old = std::ranges::find_if(curve, is_near); old != curve.end())
        fresh.cost = std::min({fresh.cost, (fresh.cost + 3 * old->cost) / 4, 3 * old->cost});
    // More changes cannot cost less, so an older sample that says otherwise was an accident.
    std::erase_if(
        curve, [&](const Sample& old) { return is_near(old) || (old.share < fresh.share && old.cost > fresh.cost); });
    curve.insert(std::ranges::upper_bound(curve, fresh.share, {}, &Sample::share), fresh);
}

// The one or two samples that an estimate for the share rests on.
std::span<Sample> samples_around(Curve& curve, double share) {
    const size_t above = place_of(curve, share);
    const size_t first = above == 0 ? 0 : above - 1;
    return std::span(curve).subspan(first, std::min(above + 1, curve.size()) - first);
}

// A sample that makes its method look slow keeps that method from being chosen, and so from being measured again. So
// the sample fades until the method gets a new try.
void fade(Sample& sample, double towards, double pace) {
    if (sample.cost > towards) sample.cost *= std::pow(towards / sample.cost, pace);
}

// What applying the changes costs, in full refreshes.
double incremental_to_full(double share, double rows, const Timings& timings) {
    if (!is_comparable(timings, rows)) return share * first_guess;
    const double full = full_cost(timings.full, share);
    return incremental_cost(timings.incremental, share, full * first_guess) / full;
}

}  // namespace

std::vector<double> Timings::encode() const {
    std::vector<double> numbers{rows, static_cast<double>(full.size())};
    for (const Curve* curve : {&full, &incremental}) {
        for (const Sample& sample : *curve) numbers.insert(numbers.end(), {sample.share, sample.cost});
    }
    return numbers;
}

Timings Timings::decode(std::span<const double> numbers) {
    if (numbers.size() < 2) return {};
    Timings timings{numbers[0]};
    for (size_t i = 2; i + 1 < numbers.size(); i += 2) {
        Curve& curve = static_cast<double>(timings.full.size()) < numbers[1] ? timings.full : timings.incremental;
        curve.push_back({numbers[i], numbers[i + 1]});
    }
    return timings;
}

void Timings::learn_full(const Workload& workload, double seconds) {
    if (!is_comparable(*this, rows_of(workload))) *this = {};
    rows = rows_of(workload);
    const double share = share_of(workload);
    add_sample(full, {share, seconds / rows});
    // A slow sample of a small refresh fades faster: it is more likely to be an accident, and costs more if believed.
    for (Sample& sample : samples_around(incremental, share))
        fade(sample, full_cost(full, sample.share), sample.share < 0.1 ? 0.3 : 0.05);
}

void Timings::learn_incremental(const Workload& workload, double seconds) {
    const double size = rows_of(workload);
    if (total(workload, &SourceSize::changes) == 0 || size < negligible_rows || !is_comparable(*this, size)) return;
    const Sample fresh{share_of(workload), seconds / size};
    add_sample(incremental, fresh);
    const double cheapest_full = std::ranges::min(full, {}, &Sample::cost).cost;
    if (fresh.cost <= cheapest_full) return;
    for (Sample& sample : samples_around(full, fresh.share)) fade(sample, cheapest_full, 0.3);
}

Choice choose_method(const Workload& workload, const Timings& timings) {
    const double changes = total(workload, &SourceSize::changes);
    if (changes < negligible_rows && rows_of(workload) < negligible_rows) {
        return {false, "the sources are too small for the method to matter"};
    }
    if (changes == 0) return {false, "no row of a source has changed"};
    const double share = share_of(workload);
    const double ratio = incremental_to_full(share, rows_of(workload), timings);
    return {ratio > tie,
            fmt::format(
                "{:.0f} changes touch {:.3g}% of the data; applying them was estimated at {:.2g} times a full refresh",
                changes, share * 100, ratio)};
}

double query_seconds(const Workload& workload, const Timings& timings) {
    return timings.full.empty() ? 0 : std::ranges::min(timings.full, {}, &Sample::cost).cost * rows_of(workload);
}

bool prefers_query(const Workload& workload, const Timings& timings, const Narrowing& narrowing) {
    const double merging = incremental_to_full(share_of(workload), rows_of(workload), timings) *
                           std::lerp(passing_over, 1.0, narrowing.groups);
    return merging > tie * narrowing.query;
}

}  // namespace rollup::core
