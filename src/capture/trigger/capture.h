// The capture trigger, and the batches that it has begun but not yet stored.
#pragma once

#include "capture/targets.h"

namespace rollup::capture {

void on_trigger(const TriggerData& event);

// Each is visible after `command`.
void capture_row(Relation table, const Targets& targets, TupleTableSlot* went, TupleTableSlot* came, CommandId command);
void add(const Target& target, const TupleTableSlot* row, bool came, CommandId command);
void mark(const Target& target, const std::string& reason, CommandId command);

// Around a command. A table that is new in this transaction keeps its file, so only this tells that TRUNCATE has done.
size_t truncations_under_way();
void end_truncations(size_t before);

// Whether a statement of this backend is at work on the table.
bool is_open(Oid table);

// Stores the open batches of the current subtransaction. An outer one's would be lost if this one were rolled back.
// A statement whose functions run queries of their own would have a batch for each row, unless these leave it be.
enum class Flush { all, of_ended_statements };
void flush(Flush which = Flush::all);
bool has_open_batches();

// Drops the batches of a subtransaction that is rolled back, and of those inside it.
void discard(SubTransactionId since);

// Whether this backend may have changed rows of these tables that the delta table does not show yet. That is so only in
// the middle of a writing statement.
bool is_behind(Oid delta, const std::vector<Oid>& tables);

}  // namespace rollup::capture
