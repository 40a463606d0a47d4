#include "worker/decoding.h"

#include "capture/decoder.h"
#include "core/schedule.h"
#include "worker/process.h"

namespace rollup::worker {

Outcome visit_decoder(bool written) {
    using namespace std::chrono_literals;
    // Other databases' WAL must be let go too, and nothing announces that.
    constexpr auto idle_period = 10s;
    constexpr uint64 idle_bytes = uint64{1} << 20U;

    const TimestampTz start = GetCurrentTimestamp();
    Outcome outcome{.alarm = after(start, idle_period)};
    auto failure = in_transaction([&] {
        if (!capture::try_lock_decoder()) {
            outcome = {after(start, 250ms), true};
        } else if (!capture::keep_slot_if_used()) {
            outcome = {};
        } else if (const auto slot = capture::slot_state();
                   written || !slot || !slot->usable || GetXLogInsertRecPtr() - slot->restart > idle_bytes) {
            pg::call(pgstat_report_activity, STATE_RUNNING, "decoding the WAL for rollups");
            capture::ensure_slot();
            capture::decode();
            outcome.refreshed = true;
        }
    });
    if (!failure && outcome.refreshed) {
        failure = in_transaction([] {
            if (capture::try_lock_decoder()) capture::advance_slot();
        });
        outcome.not_before =
            after(GetCurrentTimestamp(), core::rest_after(core::Duration(GetCurrentTimestamp() - start), 1));
    }
    if (!failure) return outcome;
    const std::string message = "decoding the WAL for rollups failed: " + *failure;
    pg::report(LOG, {message});
    return {.not_before = after(GetCurrentTimestamp(), 3s), .again = true, .failure = message};
}

}  // namespace rollup::worker
