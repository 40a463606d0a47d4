// How far the slot's changes have been appended to the log.
//
// The position commits with the batches, and the slot is advanced only to a position that is durable. So a crash or a
// rollback decodes the same transactions again, and a slot that is ahead of the position has lost some.
#pragma once

#include "capture/wal/slot.h"
#include "core/cursor.h"
#include "core/schedule.h"

namespace rollup::capture {

// Whoever decodes holds this lock until the transaction ends. A user's session never does.
bool try_lock_decoder();

// Makes the slot if need be, and holds it. If this transaction has written, it cannot make one, and there may be none.
void ensure_slot();

// Has the changes of every transaction that has committed so far appended to the log. If the slot has missed any, it
// asks for a rebuild of every rollup that captures from the WAL.
void decode();

// The same in a background process that holds the lock and has not written. `alone` promises that the transaction does
// nothing else.
void decode_here(bool alone);

// Lets the server recycle the WAL that earlier transactions have decoded. Like decode_here(), it is for a background
// process that holds the lock.
void advance_slot();

// Whether the log has the changes of all transactions that `seen` covers.
bool has_decoded(const core::Cursor& seen);

// Asks the worker to decode, and waits at most `patience`. Returns whether the log then has every change that the
// snapshot sees. It writes nothing, and returns false at once if decoding would clearly take longer.
bool await_decoder(Snapshot snapshot, const std::function<core::Duration()>& patience);

// Returns whether any rollup captures from the WAL, and drops the slot if none does.
bool keep_slot_if_used();

// Whether this transaction may have written one of the tables, which no decoder can see until it commits.
bool has_written(const std::vector<Oid>& tables);

void serve_slot_errand(Datum argument);

}  // namespace rollup::capture
