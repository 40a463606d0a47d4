// Wakes the sessions that wait for a refresh or for the decoder. A waking carries no information: each session checks
// for itself whether its wait is over.
#pragma once

#include "pg/error.h"

namespace rollup::board {

// Call it after the work has committed.
void wake_waiters();

// For a refresh, which commits later. wake_if_asked() follows each commit.
void wake_at_commit();
void wake_if_asked();

// A waiter calls wakings() before it checks, and passes the result as `seen`. It then sleeps until there has been a
// further waking, or at most until `time`.
uint64 wakings();
void sleep_after(uint64 seen, TimestampTz time);

}  // namespace rollup::board
