#include "worker/decoding.h"

#include "board/waking.h"
#include "capture/wal/decoder.h"
#include "catalog/own_tables.h"
#include "core/schedule.h"
#include "log/entry.h"
#include "worker/process.h"

namespace rollup::worker {

Outcome visit_decoder(bool written, bool is_awaited) {
    using namespace std::chrono_literals;
    // The slot must also advance past other databases' WAL, and nothing announces that.
    constexpr auto idle_period = 10s;
    constexpr uint64 idle_bytes = uint64{1} << 20U;

    const TimestampTz start = GetCurrentTimestamp();
    Outcome outcome{.alarm = after(start, idle_period)};
    bool lacks_slot = false;
    auto failure = in_transaction([&] {
        if (!capture::try_lock_decoder()) {
            outcome = {after(start, 250ms), true};
        } else if (!capture::keep_slot_if_used()) {
            outcome = capture::slot_state() ? Outcome{after(start, 250ms), true} : Outcome{};
        } else if (!catalog::is_updated()) {
            outcome.failure = catalog::not_updated;
        } else if (const auto slot = capture::slot_state(); !slot || !slot->usable) {
            lacks_slot = true;
        } else if (written || GetXLogInsertRecPtr() - slot->restart > idle_bytes ||
                   // A session on a standby cannot ask for decoding, so the worker checks for itself.
                   !capture::has_decoded(log::cursor_of(GetActiveSnapshot()))) {
            pg::call(pgstat_report_activity, STATE_RUNNING, "decoding the WAL for rollups");
            capture::decode_here(true);
            outcome.refreshed = true;
        }
    });
    if (lacks_slot) {
        // The slot is made without the decoder's lock, so that only those who need the slot wait for it.
        failure = in_transaction([] {
            pg::call(pgstat_report_activity, STATE_RUNNING, "making the replication slot for rollups");
            pg::with_settings({{"lock_timeout", "0"}}, capture::make_slot);
        });
        outcome = {.again = true};
    }
    if (!failure && outcome.refreshed) {
        pg::call([] { board::wake_waiters(); });
        if (!is_awaited) {
            failure = in_transaction([] {
                if (capture::try_lock_decoder()) capture::advance_slot();
            });
        }
        outcome.not_before =
            after(GetCurrentTimestamp(), core::rest_after(core::Duration(GetCurrentTimestamp() - start), 1));
    }
    if (!failure) return outcome;
    const std::string message = "decoding the WAL for rollups failed: " + *failure;
    pg::report(LOG, {message});
    return {.not_before = after(GetCurrentTimestamp(), 3s), .again = true, .failure = message};
}

}  // namespace rollup::worker
