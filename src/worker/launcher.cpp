// The launcher starts a worker for each database that has a job due, and another when all of those are kept busy.
#include "board/board.h"
#include "pg/catalog.h"
#include "worker/process.h"

namespace rollup::worker {
namespace {

using namespace std::chrono_literals;

// How long a job waits behind a busy worker before it gets its own, and after a start that failed.
constexpr auto patience = 100ms;
constexpr auto retry_delay = 1s;

std::set<Oid> open_databases(bool with_templates) {
    std::set<Oid> databases;
    in_transaction([&] {
        pg::scan_catalog(DatabaseRelationId, InvalidOid, {}, [&](HeapTuple tuple) {
            auto* row = pg::row_of<Form_pg_database>(tuple);
            if (row->datallowconn && !database_is_invalid_form(row) && (with_templates || !row->datistemplate))
                databases.insert(row->oid);
        });
    });
    return databases;
}

class Launcher {
public:
    [[noreturn]] void run() {
        for (bool first = true;; first = false) {
            if (std::exchange(ConfigReloadPending, 0) != 0) pg::call(ProcessConfigFile, PGC_SIGHUP);
            now_ = GetCurrentTimestamp();
            if (first || now_ >= after(last_sweep_, std::chrono::seconds(sweep_interval))) sweep(first);
            wake_at_ = after(last_sweep_, std::chrono::seconds(sweep_interval));
            reap();
            for (const Oid database : unserved()) start(database);
            sleep_until(wake_at_);
        }
    }

private:
    // Finds what no commit announced: work from before a restart, or in a database that was copied.
    void sweep(bool thorough) {
        const std::set<Oid> databases = open_databases(false);
        const board::BoardAccess board;
        for (const Oid database : databases) board::BoardAccess::want(database, InvalidOid, thorough);
        last_sweep_ = now_;
    }

    void postpone(Oid database) {
        board::BoardAccess::each_job([&](board::Job& job) {
            if (job.database == database) job.not_before = std::max(job.not_before, after(now_, retry_delay));
            return true;
        });
        wake_at_ = std::min(wake_at_, after(now_, retry_delay));
    }

    // A worker frees its slot as it leaves, unless it never got as far as its database.
    void reap() {
        for (int i = 0; i < board::max_worker_slots; i++) {
            BackgroundWorkerHandle*& handle = handles_.at(i);
            pid_t pid = 0;
            if (handle == nullptr || pg::call(GetBackgroundWorkerPid, handle, &pid) != BGWH_STOPPED) continue;
            pfree(std::exchange(handle, nullptr));
            const board::BoardAccess board;
            board::Slot& slot = board->slots.at(i);
            if (slot.state == board::Slot::starting) postpone(slot.database);
            slot.state = board::Slot::unused;
        }
    }

    // The databases that need another worker, the longest waiting first.
    std::vector<Oid> unserved() {
        std::map<Oid, TimestampTz> due;
        const board::BoardAccess board;
        board::BoardAccess::each_job([&](board::Job& job) {
            if (!job.waits()) return job.worker >= 0 || job.not_before > now_;
            TimestampTz& earliest = job.due() > now_ ? wake_at_ : due.try_emplace(job.database, now_).first->second;
            earliest = std::min(earliest, job.due());
            return true;
        });
        for (const board::Slot& slot : board->slots) {
            if (slot.state == board::Slot::unused || !due.contains(slot.database)) continue;
            if (slot.state == board::Slot::busy && now_ >= after(slot.since, patience)) continue;
            if (slot.state == board::Slot::idle) SetLatch(slot.latch);
            wake_at_ = std::min(wake_at_, after(now_, patience));
            due.erase(slot.database);
        }
        std::vector<Oid> databases;
        for (const auto& [database, since] : due) databases.push_back(database);
        std::ranges::sort(databases, {}, [&](Oid database) { return due[database]; });
        board->crowded = false;
        return databases;
    }

    std::optional<int> take_slot(Oid database) {
        const board::BoardAccess board;
        for (int i = 0; i < max_workers; i++) {
            if (board->slots.at(i).state != board::Slot::unused || handles_.at(i) != nullptr) continue;
            board->slots.at(i) = {board::Slot::starting, database, nullptr, now_};
            return i;
        }
        // Workers make room for a database that has none.
        if (std::ranges::any_of(board->slots, [&](const board::Slot& s) {
                return s.state != board::Slot::unused && s.database == database;
            }))
            return std::nullopt;
        board->crowded = true;
        for (const board::Slot& slot : board->slots) {
            if (slot.state == board::Slot::idle) SetLatch(slot.latch);
        }
        return std::nullopt;
    }

    void start(Oid database) {
        if (!open_databases(true).contains(database)) {
            const board::BoardAccess board;
            board::BoardAccess::each_job([&](const board::Job& job) { return job.database != database; });
            return;
        }
        const std::optional<int> slot = take_slot(database);
        if (!slot) return;
        BackgroundWorker process = pg::describe_process("rollup worker", "rollup_worker_main");
        process.bgw_main_arg = Int32GetDatum(*slot);
        process.bgw_notify_pid = MyProcPid;
        const bool started = pg::call(RegisterDynamicBackgroundWorker, &process, &handles_.at(*slot));
        if (!started && !out_of_processes_) {
            pg::report(WARNING,
                       {"no background worker process is free to refresh rollups", "", "Raise max_worker_processes."});
        }
        out_of_processes_ = !started;
        const board::BoardAccess board;
        board->out_of_processes = !started;
        if (started) return;
        board->slots.at(*slot).state = board::Slot::unused;
        board->crowded = true;
        postpone(database);
    }

    TimestampTz now_ = 0;
    TimestampTz wake_at_ = 0;
    TimestampTz last_sweep_ = 0;
    bool out_of_processes_ = false;
    std::array<BackgroundWorkerHandle*, board::max_worker_slots> handles_{};
};

}  // namespace

void register_launcher() {
    BackgroundWorker process = pg::describe_process("rollup launcher", "rollup_launcher_main");
    process.bgw_restart_time = 1;
    pg::call(RegisterBackgroundWorker, &process);
}

void run_launcher() {
    begin_process(InvalidOid);
    const auto leave = [](int, Datum) {
        LWLockReleaseAll();
        board::BoardAccess()->launcher = nullptr;
    };
    pg::call([&] { before_shmem_exit(leave, 0); });
    board::BoardAccess()->launcher = MyLatch;
    Launcher().run();
}

}  // namespace rollup::worker
