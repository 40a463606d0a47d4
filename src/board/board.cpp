#include "board/board.h"

namespace rollup::board {
namespace {

constexpr int max_jobs = 8192;
constexpr const char* board_name = "rollup";

Board* board = nullptr;
HTAB* jobs = nullptr;
shmem_request_hook_type next_request_hook = nullptr;
shmem_startup_hook_type next_startup_hook = nullptr;

void on_request() {
    if (next_request_hook != nullptr) next_request_hook();
    RequestAddinShmemSpace(add_size(MAXALIGN(sizeof(Board)), hash_estimate_size(max_jobs, sizeof(Job))));
    RequestNamedLWLockTranche(board_name, 1);
}

void on_startup() {
    if (next_startup_hook != nullptr) next_startup_hook();
    LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
    bool found = false;
    board = static_cast<Board*>(ShmemInitStruct(board_name, sizeof(Board), &found));
    if (!found) {
        *board = {&GetNamedLWLockTranche(board_name)->lock, nullptr, false, false, {}, {}, {}, {}};
        pg_atomic_init_u64(&board->round, 1);
        pg_atomic_init_u64(&board->waiters.count, 0);
        ConditionVariableInit(&board->waiters.sleepers);
    }
    HASHCTL sizes{};
    sizes.keysize = offsetof(Job, wanted);
    sizes.entrysize = sizeof(Job);
    jobs = ShmemInitHash("rollup jobs", max_jobs, max_jobs, &sizes, HASH_ELEM | HASH_BLOBS | HASH_FIXED_SIZE);
    LWLockRelease(AddinShmemInitLock);
}

}  // namespace

void request_board() {
    next_request_hook = std::exchange(shmem_request_hook, on_request);
    next_startup_hook = std::exchange(shmem_startup_hook, on_startup);
}

bool has_board() { return board != nullptr; }

BoardAccess::BoardAccess(LWLockMode mode) { LWLockAcquire(board->lock, mode); }

BoardAccess::~BoardAccess() { LWLockRelease(board->lock); }

Board* BoardAccess::operator->() const { return board; }

Job* BoardAccess::find(Oid database, Oid table) {
    const std::array key{database, table};
    return static_cast<Job*>(hash_search(jobs, key.data(), HASH_FIND, nullptr));
}

void BoardAccess::each_job(const std::function<bool(Job&)>& visit) {
    // Most buckets are empty, so the walk ends with the last job.
    auto left = hash_get_num_entries(jobs);
    HASH_SEQ_STATUS walk;
    hash_seq_init(&walk, jobs);
    while (left-- > 0) {
        auto* job = static_cast<Job*>(hash_seq_search(&walk));
        const bool was_wanted = job->wanted;
        const bool stays = visit(*job);
        if (was_wanted && !(stays && job->wanted)) end_round();
        if (!stays) hash_search(jobs, job, HASH_REMOVE, nullptr);
    }
    hash_seq_term(&walk);
}

void BoardAccess::end_round() { pg_atomic_fetch_add_u64(&board->round, 1); }

// A writer commits and then reads the round. A worker advances the round and then takes its snapshot. So either the
// writer sees the new round and posts again, or the worker sees the commit.
uint64 present_round() {
    pg_memory_barrier();
    return pg_atomic_read_u64(&board->round);
}

Waiters& waiters() { return board->waiters; }

void BoardAccess::want(Oid database, Oid table, bool urgent) {
    const std::array key{database, table};
    bool found = false;
    auto* job = static_cast<Job*>(hash_search(jobs, key.data(), HASH_ENTER_NULL, &found));
    if (job == nullptr) return end_round();
    if (!found) *job = {database, table, false, false, -1, 0, 0};
    job->wanted = true;
    job->urgent = job->urgent || urgent;
    if (urgent) job->not_before = 0;
}

void BoardAccess::wake(Oid database) {
    for (const Slot& slot : board->slots) {
        if (slot.state == Slot::idle && slot.database == database) return SetLatch(slot.latch);
    }
    wake_launcher();
}

void BoardAccess::wake_launcher() {
    if (board->launcher != nullptr) SetLatch(board->launcher);
}

void post(Oid database, Oid table, bool urgent) {
    if (!urgent) {
        const BoardAccess reading(LW_SHARED);
        const Job* job = BoardAccess::find(database, table);
        if (job != nullptr && job->wanted) return;
    }
    const BoardAccess writing;
    BoardAccess::want(database, table, urgent);
    // A worker that runs the job looks at it again when it has done.
    const Job* job = BoardAccess::find(database, table);
    if (job != nullptr && job->worker < 0) BoardAccess::wake(database);
}

void post_if_known(Oid table) {
    {
        const BoardAccess reading(LW_SHARED);
        const Job* job = BoardAccess::find(MyDatabaseId, table);
        if (job == nullptr || job->wanted) return;
    }
    post(MyDatabaseId, table, false);
}

void post_read(Oid table) {
    {
        const BoardAccess reading(LW_SHARED);
        const Job* job = BoardAccess::find(MyDatabaseId, table);
        if (job != nullptr && job->was_read) return;
    }
    const BoardAccess writing;
    BoardAccess::want(MyDatabaseId, table, false);
    if (Job* job = BoardAccess::find(MyDatabaseId, table)) {
        job->was_read = true;
        if (job->parked) job->not_before = 0;
        BoardAccess::wake(MyDatabaseId);
    }
}

void post_awaited(Oid table, bool is_repeated) {
    const TimestampTz now = GetCurrentTimestamp();
    const BoardAccess writing;
    Job* job = BoardAccess::find(MyDatabaseId, table);
    if (is_repeated && job != nullptr && (job->worker >= 0 || job->awaited_since != 0)) return;
    BoardAccess::want(MyDatabaseId, table, false);
    job = BoardAccess::find(MyDatabaseId, table);
    if (job == nullptr) return;
    job->awaited_since = now;
    // It takes its turn after the jobs that are due already.
    job->not_before = job->not_before != 0 ? std::min(job->not_before, now) : now;
    if (job->worker < 0) BoardAccess::wake(MyDatabaseId);
}

}  // namespace rollup::board
