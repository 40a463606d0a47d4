// Wakes the sessions that wait for a refresh or for the decoder. It does not say what has happened: each looks for
// itself.
#pragma once

#include "pg/error.h"

namespace rollup::board {

// Once the work has committed.
void wake_waiters();

// For a refresh, which commits later. wake_if_asked() follows each commit.
void wake_at_commit();
void wake_if_asked();

// A waiter reads this before it looks. It then sleeps until the next waking after that one, or at most until `time`.
uint64 wakings();
void sleep_after(uint64 seen, TimestampTz time);

}  // namespace rollup::board
