// The batches that this backend has begun but not yet appended to the log.
//
// A batch belongs to one subtransaction and one command, so that every snapshot sees it just when it sees the change.
#pragma once

#include "capture/targets.h"

namespace rollup::capture {

// An insert, a delete or an update, whose values are at hand. Both are visible after `command`.
void add_change(const Target& target, const TupleTableSlot* went, const TupleTableSlot* came, CommandId command);
void mark(const Target& target, const std::string& reason, CommandId command);

// Stores the open batches of the current subtransaction. An outer one's would be lost if this one were rolled back.
// A statement whose functions run queries of their own would have a batch for each row, unless these leave it be.
enum class Flush { all, of_ended_statements };
void flush(Flush which = Flush::all);
bool has_open_batches();
bool has_open_batch_of(Oid source);

// Drops the batches of a subtransaction that is rolled back, and of those inside it.
void discard_batches(SubTransactionId since);

}  // namespace rollup::capture
