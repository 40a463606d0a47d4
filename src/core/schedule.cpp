#include "core/schedule.h"

namespace rollup::core {
namespace {

using namespace std::chrono_literals;

constexpr std::array policy_names{"eager", "interval", "manual", "lazy", "on_commit", "cron"};
constexpr int rest_factor = 19;
constexpr Duration longest_backoff = 30s;
constexpr Duration shortest_idle_period = 5s;

// Doubles with each failure, up to a limit that is higher for a refresh that takes long to fail.
Duration backoff(int errors, Duration attempt) {
    const Duration first = std::max<Duration>(500ms, attempt);
    return std::min(first * (1 << std::min(errors - 1, 10)), std::max(longest_backoff, attempt * rest_factor));
}

}  // namespace

const char* to_string(Policy::Kind kind) { return policy_names.at(kind); }

std::optional<Policy::Kind> policy_kind(std::string_view name) {
    const auto* found = std::ranges::find(policy_names, name);
    if (found == policy_names.end()) return std::nullopt;
    return static_cast<Policy::Kind>(found - policy_names.begin());
}

std::optional<Time> next_refresh(const Situation& situation) {
    const bool has_work = situation.pending || situation.moves_alone;
    if (situation.is_awaited && has_work && !situation.paused && situation.policy.kind != Policy::manual) return Time{};
    if (situation.paused || !situation.policy.uses_worker()) return std::nullopt;
    if (situation.errors > 0) return situation.last_failure + backoff(situation.errors, situation.last_duration);
    if (situation.policy.kind == Policy::lazy) return situation.was_read ? std::optional(Time{}) : std::nullopt;
    if (!has_work) return std::nullopt;
    if (!situation.last_refresh) return Time{};
    if (situation.policy.kind == Policy::interval) return *situation.last_refresh + situation.policy.period;
    if (situation.pending) return situation.last_refresh;
    return *situation.last_refresh + std::max(shortest_idle_period, situation.last_duration * (rest_factor + 1));
}

std::optional<Time> planned_refresh(Situation situation) {
    situation.pending = situation.pending || situation.policy.kind == Policy::interval;
    return next_refresh(situation);
}

Duration rest_after(Duration work, int busy_rollups) {
    return std::min(work * rest_factor * std::max(busy_rollups, 1), std::max<Duration>(1s, work / 2));
}

}  // namespace rollup::core
