// The database's replication slot.
//
// Making, advancing and reading a slot rebuild the relation cache from old catalogs, and reset the resource owner. In a
// transaction that has truncated or rewritten a table, later rows would then go to the old file. So a user's session
// does none of them: it sends an errand, which writes nothing and hands the batches back.
#pragma once

#include "log/delta.h"
#include "pg/errand.h"

namespace rollup::capture {

struct SlotState {
    XLogRecPtr restart;
    XLogRecPtr confirmed;
    bool usable;  // it is ours, complete, and has not been invalidated
    bool active;
};
std::optional<SlotState> slot_state();
bool has_usable_slot();
std::string slot_name();

// Raises an error that says what to change, unless the current user may begin to capture from the WAL.
void require_wal_capture();

// Makes the slot unless there is a usable one. That waits for all open writers, so the caller should hold no lock that
// they may want. It does nothing in a transaction that has written, which would wait for itself.
void make_slot();

// Does nothing if a transaction that has made the slot is still open. For these three, hold the decoder's lock.
void drop_slot();
void advance_slot_to(XLogRecPtr position);

// Gives the batches of the transactions that committed after `position`, and up to `end`.
void read_slot(XLogRecPtr position, XLogRecPtr end, const std::function<void(Oid delta, const log::DeltaRow&)>& store);

// Set in the worker, which then needs no errand at the start of a transaction.
inline bool may_use_slot_here = false;

void serve_slot_errand(Datum argument);

}  // namespace rollup::capture
