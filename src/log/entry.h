// An entry of the log is a batch of changes, or a marker. Writers only append.
#pragma once

#include "core/cursor.h"
#include "log/stream.h"

namespace rollup::log {

struct Entry {
    TimestampTz at = 0;
    int source = 0;  // which of a rollup's sources; a source's own stream leaves it 0
    int changes = 0;
    bool has_updates = false;
    Datum batch = 0;    // or 0
    Datum marker = 0;   // if not 0, text: why the readers must be built again
    uint64 writer = 0;  // the transaction that made the changes; 0 for the one that appends them
    int64 number = 0;   // within that transaction; 0 for the next
};

// The columns of rollup.log.
namespace field {
enum Field { stream, writer, number, at, changes, source, has_updates, batch, marker, count };
}

struct EntryRow {
    EntryRow(int64 stream, const Entry& entry);

    std::array<Datum, field::count> values;
    std::array<bool, field::count> nulls{};
};

// The row has all of its values at hand.
Entry entry_in(const TupleTableSlot* row);

// With its header and its entry in the index.
int64 stored_size(const Entry& entry);

// The entry is visible after `command`.
void append(const Stream& stream, Entry entry, CommandId command);

Entry marker(const std::string& reason);
// For that rollup alone, which is announced.
void append_marker(const catalog::Definition& rollup, const std::string& reason);

uint64 full_id(TransactionId recent);

// What the snapshot sees of other transactions.
core::Cursor cursor_of(Snapshot snapshot);
// The number of this backend's latest entry.
int64 latest_number();
// With this transaction's entries up to that number. It gives the transaction an id.
core::Cursor cursor_of(Snapshot snapshot, int64 own_number);

}  // namespace rollup::log
