// Captures a statement's rows as it writes them, which spares the server queueing an event for each and fetching the
// row again. The executor tests a trigger's WHEN condition at that moment. So the statement's own copy of the capture
// trigger gets a condition that captures the row and returns false, and the trigger does not fire.
//
// A partition that rows are routed to is opened with its first row. So the statement is made to look for newly opened
// tables before each row: an INSERT as it asks its plan for the row, and COPY as it tests its WHERE condition.
//
// The trigger still does the work for that first row, for logical replication, for the statement that loads the
// library, and for a row with a long value, which only the stored row has compressed.
#pragma once

#include "pg/error.h"

namespace rollup::capture {

// The setting rollup.capture_shortcut.
inline bool takes_shortcuts = true;

// For the tables that the executor has opened to write. It is a server call.
void begin_shortcuts(EState* executor);

// The same for a whole statement, with the partitions that it will open.
void begin_shortcuts(QueryDesc* query);

// For the tables that the executor has opened by routing, past the first `known` of them. Returns their number.
int begin_routed_shortcuts(EState* executor, int known);

// When the executor has ended, and when a subtransaction, with those inside it, is rolled back.
void end_shortcuts(const EState* executor) noexcept;
void discard_shortcuts(SubTransactionId since) noexcept;

// Whether a statement that is still running has captured rows by the shortcut: rows of `table`, or under `command`.
bool is_being_written(Oid table);
bool is_writing(CommandId command);

}  // namespace rollup::capture
