#include "pg/giving_way.h"

#include "pg/restore.h"
#include "pg/session.h"
#include "pg/spi.h"

namespace rollup::pg {
namespace {

constexpr int milliseconds_between_looks = 10;

// A deadlock that outlasts this many rollbacks comes from a lock that no rollback here releases.
constexpr int most_futile_tries = 3;

struct Awaited {
    LOCKTAG tag;
    LOCKMODE mode;
};

Awaited last_awaited{};
bool is_looking = false;

// A signal handler. ProcSleep() runs the server's own check each time that CheckDeadLockAlert() has been called.
void look_for_deadlock() {
    // The timer outlasts MyProc when the process is terminated.
    const LOCK* lock = MyProc != nullptr ? MyProc->waitLock : nullptr;
    if (lock == nullptr) return;
    last_awaited = {lock->tag, MyProc->waitLockMode};
    CheckDeadLockAlert();
}

void take(const Awaited& lock) {
    if (lock.tag.locktag_type == LOCKTAG_RELATION) {
        call(LockRelationOid, lock.tag.locktag_field2, lock.mode);
    } else if (lock.tag.locktag_type == LOCKTAG_OBJECT) {
        call(LockAcquire, &lock.tag, lock.mode, false, false);
    }
}

bool keeps_others_waiting() {
    bool found = false;
    as_superuser([&] {
        found = !execute_prepared(
                     "SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))", {})
                     .empty();
    });
    return found;
}

}  // namespace

void first_to_see_deadlocks(const std::function<void()>& body) {
    if (is_looking || !looks_early_for_deadlocks) return body();
    static const TimeoutId timer = call(RegisterTimeout, USER_TIMEOUT, look_for_deadlock);
    const Restore leave(is_looking, true);
    // Each look would be logged as a long wait.
    const Restore quiet(log_lock_waits, false);
    call(enable_timeout_every, timer, GetCurrentTimestamp(), milliseconds_between_looks);
    try {
        body();
    } catch (...) {
        disable_timeout(timer, false);
        throw;
    }
    disable_timeout(timer, false);
}

void giving_way(const std::function<void()>& body) {
    static bool is_inside = false;
    if (is_inside) return body();
    const Restore leave(is_inside, true);
    std::vector<Awaited> contested;  // the latest first
    for (int futile = 0;;) {
        last_awaited.mode = NoLock;
        try {
            return subtransaction([&] {
                first_to_see_deadlocks([&] {
                    std::ranges::for_each(contested, take);
                    body();
                });
            });
        } catch (const Error& error) {
            if (error.sqlstate() != ERRCODE_T_R_DEADLOCK_DETECTED) throw;
            futile = keeps_others_waiting() || last_awaited.mode == NoLock ? futile + 1 : 0;
            if (futile == most_futile_tries) throw;
        }
        if (last_awaited.mode == NoLock) continue;
        std::erase_if(contested, [](const Awaited& lock) {
            return lock.mode == last_awaited.mode && memcmp(&lock.tag, &last_awaited.tag, sizeof lock.tag) == 0;
        });
        contested.insert(contested.begin(), last_awaited);
    }
}

}  // namespace rollup::pg
