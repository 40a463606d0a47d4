// The foreign data wrapper behind every live view. It lets the planner hand conditions and joins to a LiveScan.
#pragma once

#include "pg/error.h"

namespace rollup::live {

void set_planner_callbacks(FdwRoutine& routine);
void set_executor_callbacks(FdwRoutine& routine);

// Lets the planner use NAME's statistics for NAME_live.
void install_statistics_hook();

}  // namespace rollup::live
