// Captures a statement's rows as it writes them, which spares the server queueing an event for each and fetching the
// row again. The executor tests a trigger's WHEN condition at that moment, so the statement's own copy of the capture
// trigger gets one that captures the row and says no.
//
// The trigger still does the work for what has no executor to hook (COPY, logical replication), for rows that are
// routed to a partition, and for the statement that loads the library.
#pragma once

#include "pg/error.h"

namespace rollup::capture {

// The setting rollup.capture_shortcut.
inline bool takes_shortcuts = true;

// For the tables that the executor has opened to write. It is a server call.
void begin_shortcuts(EState* executor);

// When the executor has ended, and when a subtransaction, with those inside it, is rolled back.
void end_shortcuts(const EState* executor) noexcept;
void discard_shortcuts(SubTransactionId since) noexcept;

// Whether a statement that is still running has written rows this way: of that table, or as that command.
bool is_being_written(Oid table);
bool is_writing(CommandId command);

}  // namespace rollup::capture
