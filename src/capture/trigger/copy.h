// Lets COPY FROM take the shortcut of shortcut.h. It has an executor state, but calls no hook that could reach it.
//
// So the command gets one more term in its WHERE condition, rollup.copying(), which is always true. The first call
// finds the command's state through the error callback that CopyFrom() has set, and puts a function of ours in the
// place of the compiled condition. That is called for each row with the executor state. sql/capture_shortcut.sql fails
// if this stops working, and the trigger then does the work.
#pragma once

#include "pg/error.h"

namespace rollup::capture {

// The command with that term added. It is returned unchanged unless it copies into a source.
PlannedStmt* with_copy_shortcut(PlannedStmt* statement);

// The body of rollup.copying(). A server call.
void on_copying(Oid function);

}  // namespace rollup::capture
