// A worker takes the jobs of one database as they fall due, and leaves when it has had none for a while.
#include "board/announce.h"
#include "board/board.h"
#include "capture/wal/slot.h"
#include "pg/catalog.h"
#include "worker/decoding.h"
#include "worker/failures.h"
#include "worker/process.h"
#include "worker/visit.h"

namespace rollup::worker {
namespace {

using namespace std::chrono_literals;

// Shorter than the five seconds for which DROP DATABASE and CREATE DATABASE wait.
constexpr auto linger = 2s;

void leave(int code, Datum argument) {
    LWLockReleaseAll();
    const int number = DatumGetInt32(argument);
    const board::BoardAccess board;
    board::BoardAccess::each_job([&](board::Job& job) {
        if (job.worker == number)
            job = {job.database, job.table, true, job.urgent, -1, after(GetCurrentTimestamp(), code == 0 ? 0s : 1s), 0};
        return true;
    });
    board->slots.at(number).state = board::Slot::unused;
    board::BoardAccess::wake_launcher();
}

// DROP DATABASE and CREATE DATABASE ... TEMPLATE hold this lock while they wait for all sessions to leave.
bool is_in_the_way() {
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, MyDatabaseId, 0);
    return pg::is_lock_taken(tag, RowExclusiveLock, true);
}

// Under the board's lock.
int busy_jobs() {
    int count = 0;
    board::BoardAccess::each_job([&](const board::Job& job) {
        count += job.database == MyDatabaseId && job.is_busy ? 1 : 0;
        return true;
    });
    return count;
}

class Worker {
public:
    explicit Worker(int slot) : slot_(slot) {}

    void run() {
        while (!is_in_the_way()) {
            pg::check_interrupts();
            if (std::exchange(ConfigReloadPending, 0) != 0) pg::call(ProcessConfigFile, PGC_SIGHUP);
            TimestampTz wake_at = stay_until_;
            if (const std::optional<board::Job> job = claim(wake_at)) {
                const Outcome outcome = job->table == InvalidOid           ? sweep(job->urgent)
                                        : job->table == board::decoder_job ? visit_decoder(job->wanted, job->urgent)
                                                                           : visit(*job);
                note_failure(job->table, outcome.failure);
                if (outcome.refreshed) stay_until_ = after(GetCurrentTimestamp(), linger);
                if (finish(*job, outcome)) return;
            } else if (GetCurrentTimestamp() >= stay_until_ || board::BoardAccess(LW_SHARED)->crowded) {
                return;
            } else {
                pg::call(pgstat_report_activity, STATE_IDLE, nullptr);
                sleep_until(wake_at);
            }
        }
    }

private:
    // Takes the job that has waited longest. It stops being wanted before the refresh takes its snapshot, so a commit
    // that the snapshot misses asks for it again.
    std::optional<board::Job> claim(TimestampTz& wake_at) const {
        const TimestampTz now = GetCurrentTimestamp();
        const board::BoardAccess board;
        board::Job* first = nullptr;
        int waiting = 0;
        board::BoardAccess::each_job([&](board::Job& job) {
            if (job.database != MyDatabaseId || !job.waits()) return true;
            waiting++;
            if (first == nullptr || job.due() < first->due()) first = &job;
            return true;
        });
        const bool due = first != nullptr && first->due() <= now;
        board->slots.at(slot_) = {due ? board::Slot::busy : board::Slot::idle, MyDatabaseId, MyLatch, now};
        if (!due) {
            if (first != nullptr) wake_at = std::min(wake_at, first->due());
            return std::nullopt;
        }
        if (first->table != board::decoder_job) board::BoardAccess::end_round();
        const board::Job claimed =
            std::exchange(*first, board::Job{MyDatabaseId, first->table, false, false, slot_, 0, 0});
        // If this takes long, the others need another worker.
        if (waiting > 1) board::BoardAccess::wake(MyDatabaseId);
        return claimed;
    }

    // Returns whether to make room for another database.
    [[nodiscard]] bool finish(const board::Job& claimed, const Outcome& outcome) const {
        const TimestampTz now = GetCurrentTimestamp();
        const board::BoardAccess board;
        if (board::Job* job = board::BoardAccess::find(claimed.database, claimed.table)) {
            job->worker = -1;
            job->is_busy = job->wanted && outcome.work;
            job->wanted = job->wanted || outcome.again;
            job->alarm = outcome.alarm;
            job->was_read = job->was_read || (claimed.was_read && outcome.again);
            job->parked = outcome.parked;
            job->not_before = job->urgent || (job->parked && job->was_read) ? 0
                              : outcome.work
                                  ? after(now, core::rest_after(*outcome.work, job->is_busy ? busy_jobs() : 1))
                                  : outcome.not_before;
            // A request that came during the visit needs no rest, and one that the visit had to put off still stands.
            if (job->awaited_since != 0) {
                job->not_before = std::min(job->not_before, now);
            } else if (outcome.again && !outcome.refreshed && outcome.failure.empty()) {
                job->awaited_since = claimed.awaited_since;
            }
        }
        return board->crowded && outcome.refreshed;
    }

    int slot_;
    TimestampTz stay_until_ = 0;
};

}  // namespace

void run_worker(int slot) {
    const Oid database = board::BoardAccess(LW_SHARED)->slots.at(slot).database;
    is_worker = capture::may_use_slot_here = true;
    begin_process(database);
    pg::call(before_shmem_exit, leave, Int32GetDatum(slot));
    Worker(slot).run();
}

}  // namespace rollup::worker
