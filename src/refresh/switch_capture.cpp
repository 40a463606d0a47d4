#include "refresh/switch_capture.h"

#include "board/announce.h"
#include "capture/wal/decoder.h"
#include "catalog/control.h"
#include "catalog/triggers.h"
#include "lifecycle/lifecycle.h"
#include "refresh/refresh.h"

namespace rollup::refresh {

void change_options(Oid table, const catalog::Options& options) {
    if (catalog::get_definition(table).options.capture == options.capture)
        return lifecycle::set_options(table, options);
    const auto before = catalog::open_rollup(table);
    require_captured(before->definition.delta, before->members, "alter");
    // The slot is made before writers are locked out, since it waits for them.
    if (options.from_wal()) capture::ensure_slot();
    capture::lock_decoder();
    const bool has_slot = capture::has_usable_slot();
    lifecycle::lock_sources(before->definition, true);

    // Every change so far is now in the delta table, or goes there by the old way. Every later one goes by the new.
    const bool seamless = has_slot && before->defect.empty() && !IsolationUsesXactSnapshot() &&
                          (options.from_wal() || !capture::has_written(before->members));
    if (seamless) capture::decode();
    lifecycle::set_options(table, options);
    catalog::ensure_capture(catalog::get_definition(table));
    lifecycle::release_sources(before->definition.captured);
    catalog::note_capture(table, options.from_wal());
    if (!seamless) catalog::require_rebuild(table, "its capture was changed", true);
    board::announce(board::decoder_job, true);
}

}  // namespace rollup::refresh
