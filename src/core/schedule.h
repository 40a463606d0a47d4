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

    // The worker does for an on_commit rollup what its writers could not.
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
    bool was_read = false;    // its live view, with something pending
    bool is_awaited = false;  // by a session in rollup.wait
};

// The earliest time for the next refresh, which may be past. Nothing if only a write or an alter can make one due.
std::optional<Time> next_refresh(const Situation& situation);

// What users are told. A period has its next turn even while nothing is pending.
std::optional<Time> planned_refresh(Situation situation);

// How long a worker leaves a rollup alone after spending this long on it. Under steady writes that keeps its share of
// a core small, and each refresh takes in more changes. The rollups that are under such writes have one share together.
Duration rest_after(Duration work, int busy_rollups);

}  // namespace rollup::core
