// Version 0.1 kept each rollup's pending changes in a table of its own. Writers go on filling those until ALTER
// EXTENSION rollup UPDATE, which moves their rows to the log.
#pragma once

#include "log/entry.h"

namespace rollup::log {

// Does nothing if the table has gone or has other columns: whatever did that has already asked for a rebuild.
void append_to_delta_0_1(Oid delta, const Entry& entry, CommandId command);

// Appends the table's rows to the rollup's own stream. They keep their writers, so its cursor does not cover them.
// Returns false if the table has other columns.
bool take_over_delta_0_1(const catalog::Definition& rollup, Snapshot snapshot);

}  // namespace rollup::log
