// NAME's row security, for the rows of NAME_live.
#pragma once

#include "read/live_scan.h"

namespace rollup::read {

// If policies on the table apply to the current user, reads the whole scan and returns the rows that they let through.
// So none of the reader's own functions ever sees another row.
std::optional<pg::Rows> visible_rows(Oid table, LiveScan& scan, pg::Workspace& workspace);

}  // namespace rollup::read
