#include "worker/process.h"

#include "catalog/rollup.h"
#include "pg/replication.h"

namespace rollup::worker {

void begin_process(Oid database) {
    pqsignal(SIGHUP, SignalHandlerForConfigReload);
    // A crash undoes a refresh together with the deletion of its changes, so it need not wait for the disk. The lock
    // timeout is below the usual deadlock timeout, so that the worker gives way before a user's DDL must.
    pg::connect_process(database, {{"synchronous_commit", "off"}, {"lock_timeout", "500ms"}});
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
    } catch (const pg::Error& error) {
        failure = catalog::failure_text(error);
    } catch (const std::exception& error) {
        failure = error.what();
    }
    pg::call([&] {
        if (failure) AbortOutOfAnyTransaction();
        // A rollback does not release the replication slot. In a session, the server's main loop does.
        if (MyReplicationSlot != nullptr) ReplicationSlotRelease();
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
