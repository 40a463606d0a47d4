// When the worker refreshes a rollup.
#pragma once

#include "core/standard.h"

namespace rollup::core {

// Both count microseconds, as the server's timestamps do.
using Duration = std::chrono::microseconds;
using Time = std::chrono::time_point<std::chrono::system_clock, Duration>;

struct Policy {
    enum Kind { eager, interval, manual, lazy, on_commit, cron };
    Kind kind = manual;
    Duration period{};

    // An on_commit rollup uses the worker only for refreshes that its writers could not do.
    [[nodiscard]] bool uses_worker() const { return kind != manual && kind != cron; }
    [[nodiscard]] bool needs_worker() const { return uses_worker() && kind != on_commit; }
};

const char* to_string(Policy::Kind kind);
std::optional<Policy::Kind> policy_kind(std::string_view name);

struct Situation {
    Policy policy;
    bool paused = false;
    bool pending = false;      // changes, a marker or a first fill
    bool moves_alone = false;  // it reads the clock or something that cannot be watched
    std::optional<Time> last_refresh{};
    Duration last_duration{};
    int errors = 0;  // failures in a row
    Time last_failure{};
    bool was_read = false;    // NAME_live was read while changes were pending
    bool is_awaited = false;  // by a session in rollup.wait
};

// The earliest time for the next refresh, which may be past. Nothing if only a write or an alter can make one due.
std::optional<Time> next_refresh(const Situation& situation);

// The time that users are shown. An interval policy has a next turn even while nothing is pending.
std::optional<Time> planned_refresh(Situation situation);

// How long a worker leaves a rollup alone after spending `work` on it. Under steady writes the rest keeps the rollup's
// share of a core small, and lets each refresh take in more changes. It grows with the number of busy rollups, so that
// together they use no more than one would.
Duration rest_after(Duration work, int busy_rollups);

}  // namespace rollup::core
