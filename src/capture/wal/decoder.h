// How far the slot's changes have been stored in the delta tables.
//
// The position commits with the batches, and the slot is advanced only to a position that is durable. So a crash or a
// rollback decodes the same transactions again, and a slot that is ahead of the position has lost some.
#pragma once

#include "capture/wal/slot.h"

namespace rollup::capture {

// Whoever decodes, or counts on the slot to stay, holds this lock until the transaction ends.
void lock_decoder();
bool try_lock_decoder();

// Takes that lock, and makes the slot if need be. Returns false if there is none, because this transaction has written.
bool ensure_slot();

// Stores the changes of every transaction that has committed so far. If the slot has missed any, it asks for a rebuild
// of every rollup that captures from the WAL.
void decode();

// Lets the server recycle the WAL that earlier transactions have decoded.
void advance_slot();

// Returns whether any rollup captures from the WAL, and drops the slot if none does.
bool keep_slot_if_used();

// Whether this transaction may have written one of the tables, which no decoder can see until it commits.
bool has_written(const std::vector<Oid>& tables);

}  // namespace rollup::capture
