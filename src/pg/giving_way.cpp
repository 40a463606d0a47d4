#include "pg/giving_way.h"

#include "pg/replication.h"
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
bool is_giving_way = false;
bool has_declined_to_wait = false;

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
    // For an errand, pg_blocking_pids() reports the pid of its session, which leads the lock group.
    const int pid = MyProc->lockGroupLeader != nullptr ? MyProc->lockGroupLeader->pid : MyProcPid;
    bool found = false;
    as_superuser([&] {
        found = !execute_prepared("SELECT FROM pg_locks WHERE NOT granted AND $1::int = ANY (pg_blocking_pids(pid))",
                                  {std::to_string(pid)})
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

void lock_out_writers(Oid table, LOCKMODE mode) {
    const auto holds_weaker = [&] {
        for (LOCKMODE weaker = AccessShareLock; weaker < mode; weaker++) {
            if (holds_lock(table, weaker)) return true;
        }
        return false;
    };
    if (!is_giving_way || !holds_weaker()) return call(LockRelationOid, table, mode);
    if (call(ConditionalLockRelationOid, table, mode)) return;
    SET_LOCKTAG_RELATION(last_awaited.tag, MyDatabaseId, table);
    last_awaited.mode = mode;
    has_declined_to_wait = true;
    fail(ERRCODE_T_R_DEADLOCK_DETECTED, {"waiting for a stronger lock could cause a deadlock"});
}

void giving_way(const std::function<void()>& body) {
    if (is_giving_way) return body();
    const Restore leave(is_giving_way, true);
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
            if (!std::exchange(has_declined_to_wait, false))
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
