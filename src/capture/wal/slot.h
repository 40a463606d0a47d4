// The database's replication slot.
//
// Making, advancing and reading a slot rebuild the relation cache from old catalogs, and reset the resource owner. In a
// transaction that has truncated or rewritten a table, later rows would then go to the old file. So a user's session
// does none of them: it sends an errand.
#pragma once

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

// Keeps the slot from being dropped until the transaction ends. Call it before relying on the slot.
void hold_slot();

// Drops it if `is_unused` says so, and no transaction that has made or holds it is open.
void drop_slot_if(const std::function<bool()>& is_unused);

// These are for a background process that holds the decoder's lock and has not written. The second appends to the log
// the batches of the transactions that committed after `position`, and up to `end`.
void advance_slot_to(XLogRecPtr position);
void read_slot(XLogRecPtr position, XLogRecPtr end);

enum class SlotTask : uint64 { make, decode };
void send_slot_errand(SlotTask task);
void make_slot_here();

// Set in the worker, which then needs no errand at the start of a transaction.
inline bool may_use_slot_here = false;
bool can_use_slot_here();

}  // namespace rollup::capture
