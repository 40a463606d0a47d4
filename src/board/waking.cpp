#include "board/waking.h"

#include "board/board.h"

namespace rollup::board {
namespace {

bool wakes_at_commit = false;

}  // namespace

void wake_waiters() {
    pg_atomic_fetch_add_u64(&waiters().count, 1);
    ConditionVariableBroadcast(&waiters().sleepers);
}

void wake_at_commit() { wakes_at_commit = true; }

void wake_if_asked() {
    if (std::exchange(wakes_at_commit, false)) wake_waiters();
}

uint64 wakings() { return has_board() ? pg_atomic_fetch_add_u64(&waiters().count, 0) : 0; }

void sleep_after(uint64 seen, TimestampTz time) {
    // Without the board, and for what a standby replays, nobody wakes a waiter.
    constexpr long between_looks = 20;
    pg::call([&] {
        const long wait = TimestampDifferenceMilliseconds(GetCurrentTimestamp(), time);
        if (has_board() && !RecoveryInProgress()) {
            ConditionVariablePrepareToSleep(&waiters().sleepers);
            if (wakings() == seen) ConditionVariableTimedSleep(&waiters().sleepers, wait, PG_WAIT_EXTENSION);
            ConditionVariableCancelSleep();
        } else {
            WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, std::min(wait, between_looks),
                      PG_WAIT_EXTENSION);
            ResetLatch(MyLatch);
        }
        CHECK_FOR_INTERRUPTS();
    });
}

}  // namespace rollup::board
