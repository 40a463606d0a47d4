// What a worker does for one job.
#pragma once

#include "board/board.h"
#include "core/schedule.h"

namespace rollup::worker {

struct Outcome {
    TimestampTz not_before = 0;  // for the next visit
    bool again = false;          // even if nobody asks for it
    bool refreshed = false;
    TimestampTz alarm = 0;  // when to come back unasked, though a write may ask for it earlier
    bool parked = false;
    std::optional<core::Duration> work{};  // calls for a rest, in place of not_before
    std::string failure{};                 // one that no table records
};

// Refreshes the rollup if its policy says so or a session waits for it, and records a failure.
Outcome visit(const board::Job& job);

// Posts a job for each rollup that may need one, bounds every backlog, and ages the groups that are due.
Outcome sweep(bool thorough);

}  // namespace rollup::worker
