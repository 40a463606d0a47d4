// NAME's row security, for the rows of NAME_live.
#pragma once

#include "live/live_scan.h"

namespace rollup::live {

// Reads the whole scan and returns the rows that the policies let through. So none of the reader's own functions ever
// sees another row.
pg::Rows visible_rows(Oid table, LiveScan& scan, pg::Workspace& workspace);

}  // namespace rollup::live
