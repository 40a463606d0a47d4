// Shared memory through which writers, workers and the launcher tell each other what there is to do.
//
// A job stands for one rollup, or for a sweep of a whole database. It exists only while it is wanted, running or
// resting, so idle rollups cost nothing. The board holds no truth: a job that is lost is found by the next sweep.
#pragma once

#include "pg/error.h"

extern "C" {
#include "storage/condition_variable.h"
}

namespace rollup::board {

inline constexpr int max_worker_slots = 64;

struct Job {
    Oid database;
    Oid table;  // InvalidOid for a sweep
    bool wanted;
    // For a sweep: it must check the plans too. For a rollup: not_before no longer applies.
    bool urgent;
    int worker;  // its slot, or -1
    TimestampTz not_before;
    TimestampTz alarm;  // when to look even if it is not wanted, or 0
    bool was_read = false;
    // The job rests because its policy ignores writes. A read ends that rest.
    bool parked = false;
    bool is_busy = false;           // it was written again while it was last refreshed
    TimestampTz awaited_since = 0;  // when a session asked for a refresh whatever the policy, or 0

    [[nodiscard]] bool waits() const { return (wanted || alarm != 0) && worker < 0; }
    [[nodiscard]] TimestampTz due() const { return wanted ? not_before : std::max(not_before, alarm); }
};

struct Slot {
    enum State { unused, starting, idle, busy };
    State state;
    Oid database;
    Latch* latch;
    TimestampTz since;
};

// See failures.h.
struct Failure {
    Oid database;  // InvalidOid while it is unused
    Oid table;
    TimestampTz at;
    std::array<char, 256> message;
};

// See waking.h.
struct Waiters {
    pg_atomic_uint64 count;  // how many times wake_waiters() has been called
    ConditionVariable sleepers;
};

struct Board {
    LWLock* lock;
    Latch* launcher;
    bool crowded;  // a database waits for a slot
    bool out_of_processes;
    std::array<Slot, max_worker_slots> slots;
    std::array<Failure, 256> failures;
    pg_atomic_uint64 round;  // goes up before any job stops being wanted
    Waiters waiters;
};

void request_board();  // while the library is preloaded
bool has_board();

// Holds the board's lock. Nothing that is done under it can fail.
class BoardAccess {
public:
    explicit BoardAccess(LWLockMode mode = LW_EXCLUSIVE);
    BoardAccess(const BoardAccess&) = delete;
    BoardAccess& operator=(const BoardAccess&) = delete;
    ~BoardAccess();

    Board* operator->() const;

    static Job* find(Oid database, Oid table);

    // Visits every job. One for which `visit` returns false is removed.
    static void each_job(const std::function<bool(Job&)>& visit);

    // Advances Board::round, so that writers post their audiences again. Call it before a job stops being wanted.
    static void end_round();
    static void want(Oid database, Oid table, bool urgent);

    // Sets the latch of an idle worker of the database, or else the launcher's.
    static void wake(Oid database);
    static void wake_launcher();
};

// Asks for a rollup, or a database, to be looked at. It is cheap when that is already asked for.
void post(Oid database, Oid table, bool urgent);
uint64 present_round();
Waiters& waiters();
void post_read(Oid table);
// Asks for a refresh now, for rollup.wait. A refresh that is already running may have begun too early, so a first
// request always asks for another. A repeated one does nothing while a refresh is running or requested.
void post_awaited(Oid table, bool is_repeated);
void post_if_known(Oid table);

}  // namespace rollup::board
