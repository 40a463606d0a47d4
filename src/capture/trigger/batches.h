// The batches that this backend has begun but not yet appended to the log.
//
// A batch belongs to one subtransaction and one command, so that every snapshot sees it just when it sees the change.
#pragma once

#include "capture/targets.h"

namespace rollup::capture {

// Records an insert, a delete or an update, from slots whose values have been loaded. The change and its batch both
// become visible after `command`.
void add_change(const Target& target, const TupleTableSlot* went, const TupleTableSlot* came, CommandId command);
void mark(const Target& target, const std::string& reason, CommandId command);

// Appends the open batches of the current subtransaction to the log. Those of an outer one stay open, since a rollback
// of this one would lose them. `of_ended_statements` also skips the batches of statements that are still running.
// Otherwise a statement whose functions run queries would get a batch for each row.
enum class Flush { all, of_ended_statements };
void flush(Flush which = Flush::all);
bool has_open_batches();
bool has_open_batch_of(Oid source);

// Drops the batches of a subtransaction that is rolled back, and of those inside it.
void discard_batches(SubTransactionId since);

}  // namespace rollup::capture
