// The capture trigger.
#pragma once

#include "capture/trigger/batches.h"

namespace rollup::capture {

void on_trigger(const TriggerData& event);

// load_values() must have been called on the slots. The change becomes visible after `command`.
void capture_row(Relation table, const Targets& targets, const TupleTableSlot* went, const TupleTableSlot* came,
                 CommandId command);

// Deforms the slots up to the last attribute that the targets need. A server call.
void load_values(const Targets& targets, TupleTableSlot* went, TupleTableSlot* came);

// A server call. The command that wrote the row: other triggers may have run commands of their own since.
CommandId command_of(TupleTableSlot* went, TupleTableSlot* came);

// Call the first before a command, and the second with its result afterwards. The end of a TRUNCATE usually shows as a
// new file, but a table that was created in this transaction keeps its file.
size_t truncations_under_way();
void end_truncations(size_t before);

// Whether a statement of this backend is at work on the table.
bool is_open(Oid table);

// Forgets what a subtransaction that is rolled back, or one inside it, has captured.
void discard(SubTransactionId since);

// Whether this backend may have changed rows of these tables that the log does not show yet. That is so only in the
// middle of a writing statement.
bool is_behind(const std::vector<Oid>& tables);

}  // namespace rollup::capture
