// The output plugin. It packs decoded changes into the same batches as the trigger does.
//
// It reads the catalogs as they were at each change, so a change goes to the streams, and with the columns, that some
// rollup wanted from the WAL at that time.
#pragma once

#include "pg/replication.h"

namespace rollup::capture {

void set_plugin_callbacks(OutputPluginCallbacks& callbacks);

// Runs `peek`, which makes the server decode, and then appends the batches of the transactions that committed after
// `position`. A plugin may not write, so the batches wait in a spool meanwhile. Outside this call the plugin ignores
// all changes.
void collect(XLogRecPtr position, const std::function<void()>& peek);

}  // namespace rollup::capture
