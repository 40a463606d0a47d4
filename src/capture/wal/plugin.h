// The output plugin. It packs decoded changes into the same batches as the trigger does.
//
// It reads the catalogs as they were at each change, so a change is captured for just the rollups that wanted it from
// the WAL at that time. That is what makes a switch between triggers and the WAL exact.
#pragma once

#include "log/delta.h"
#include "pg/replication.h"

namespace rollup::capture {

void set_plugin_callbacks(OutputPluginCallbacks& callbacks);

// Runs `peek`, which makes the server decode, and then hands over the batches of the transactions that committed after
// `position`. A plugin may not write, so they wait in a spool meanwhile. Outside of this call it gives nothing.
void collect(XLogRecPtr position, const std::function<void()>& peek,
             const std::function<void(Oid delta, const log::DeltaRow&)>& store);

}  // namespace rollup::capture
