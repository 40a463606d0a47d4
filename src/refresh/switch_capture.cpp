#include "refresh/switch_capture.h"

#include "board/announce.h"
#include "capture/wal/decoder.h"
#include "catalog/control.h"
#include "catalog/triggers.h"
#include "lifecycle/lifecycle.h"
#include "log/pending.h"
#include "refresh/refresh.h"

namespace rollup::refresh {

void change_options(Oid table, const catalog::Options& options) {
    if (catalog::get_definition(table).options.capture == options.capture)
        return lifecycle::set_options(table, options);
    const auto before = catalog::open_rollup(table);
    require_captured(before->members, "alter");
    // The slot is made before writers are locked out, since it waits for them.
    if (options.from_wal()) capture::ensure_slot();
    capture::hold_slot();
    const bool has_slot = capture::has_usable_slot();
    lifecycle::lock_sources(before->definition, true);

    // Every change so far is now in the old streams, and every later one goes to the new. So no rebuild is needed,
    // unless this transaction has written a source: the decoder would later put those changes into the shared stream
    // that this rollup is about to join.
    const bool seamless =
        has_slot && before->defect.empty() && !IsolationUsesXactSnapshot() && !capture::has_written(before->members);
    if (seamless) capture::decode();
    lifecycle::set_options(table, options);
    const catalog::Definition after = catalog::get_definition(table);
    catalog::ensure_capture(after);
    lifecycle::release_sources(before->definition.captured);
    std::optional<catalog::Control> control;
    pg::with_latest([&](Snapshot latest) { control = catalog::read_control(table, latest); });
    if (!seamless) catalog::require_rebuild(table, "its capture was changed", true);
    if (seamless && control && !control->streams.empty()) {
        log::carry_over(after, *control);
    } else {
        log::start_here(after);
    }
    board::announce(board::decoder_job, true);
}

}  // namespace rollup::refresh
