#include "worker/process.h"

namespace rollup::worker {

BackgroundWorker describe_process(const char* name, const char* function) {
    BackgroundWorker process{};
    process.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
    process.bgw_start_time = BgWorkerStart_RecoveryFinished;
    process.bgw_restart_time = BGW_NEVER_RESTART;
    strlcpy(process.bgw_library_name, "rollup", sizeof process.bgw_library_name);
    strlcpy(process.bgw_function_name, function, sizeof process.bgw_function_name);
    strlcpy(process.bgw_name, name, sizeof process.bgw_name);
    strlcpy(process.bgw_type, name, sizeof process.bgw_type);
    return process;
}

void begin_process(Oid database) {
    pg::call([&] {
        pqsignal(SIGHUP, SignalHandlerForConfigReload);
        pqsignal(SIGTERM, die);
        BackgroundWorkerUnblockSignals();
        BackgroundWorkerInitializeConnectionByOid(database, InvalidOid, 0);
        // A crash undoes a refresh together with the deletion of its changes, so it need not wait for the disk. The
        // lock timeout is below the usual deadlock timeout, so that the worker gives way before a user's DDL must.
        constexpr std::array settings{std::pair{"default_transaction_isolation", "read committed"},
                                      std::pair{"default_transaction_read_only", "off"},
                                      std::pair{"synchronous_commit", "off"}, std::pair{"lock_timeout", "500ms"}};
        for (const auto& [name, value] : settings) SetConfigOption(name, value, PGC_SUSET, PGC_S_OVERRIDE);
    });
}

std::optional<std::string> in_transaction(const std::function<void()>& body) {
    std::optional<std::string> failure;
    try {
        pg::call([] {
            SetCurrentStatementStartTimestamp();
            StartTransactionCommand();
            PushActiveSnapshot(GetTransactionSnapshot());
        });
        body();
        pg::call([] {
            if (ActiveSnapshotSet()) PopActiveSnapshot();
            CommitTransactionCommand();
        });
    } catch (const std::exception& error) {
        failure = error.what();
    }
    pg::call([&] {
        if (failure) AbortOutOfAnyTransaction();
        pgstat_report_stat(false);
    });
    MemoryContextSwitchTo(TopMemoryContext);
    return failure;
}

void sleep_until(TimestampTz time) {
    pg::call([&] {
        const long wait = TimestampDifferenceMilliseconds(GetCurrentTimestamp(), time);
        WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, wait, PG_WAIT_EXTENSION);
        ResetLatch(MyLatch);
        // A cancel request is for a refresh, and none is running.
        QueryCancelPending = 0;
        CHECK_FOR_INTERRUPTS();
    });
}

}  // namespace rollup::worker
