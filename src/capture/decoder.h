// The database's replication slot, and how far its changes have been stored in the delta tables.
//
// The position commits with the batches, and the slot is advanced only to a position that is durable. So a crash or a
// rollback decodes the same transactions again, and a slot that is ahead of the position has lost some.
#pragma once

#include "catalog/definition.h"

namespace rollup::capture {

// Raises an error that says what to change, unless the current user may begin to capture from the WAL.
void require_wal_capture();

// Whoever decodes, or makes or drops the slot, holds this lock until the transaction ends.
void lock_decoder();
bool try_lock_decoder();

// Makes the slot if it is missing or has been invalidated, which waits for open writers. Returns false if it cannot,
// because this transaction has written.
bool ensure_slot();

// Stores the changes of every transaction that has committed so far. If the slot has missed any, it asks for a rebuild
// of every rollup that captures from the WAL.
void decode();

// Lets the server recycle the WAL that earlier transactions have decoded.
void advance_slot();

// Returns whether any rollup captures from the WAL, and drops the slot if none does.
bool keep_slot_if_used();

struct SlotState {
    XLogRecPtr restart;
    XLogRecPtr confirmed;
    bool usable;
};
std::optional<SlotState> slot_state();

// Whether this transaction may have written one of the tables, which no decoder can see until it commits.
bool has_written(const std::vector<Oid>& tables);

}  // namespace rollup::capture
