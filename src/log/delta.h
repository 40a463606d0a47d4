// A rollup's delta table: a queue of batches of changes and of markers, which writers only append to.
#pragma once

#include "catalog/control.h"
#include "catalog/definition.h"

namespace rollup::log {

struct DeltaRow {
    TimestampTz at = 0;
    int source = 0;
    int changes = 0;
    Datum batch = 0;    // 0 if the rollup keeps no values
    Datum marker = 0;   // if not 0, text: why the rollup must be built again
    uint64 writer = 0;  // the transaction that made the changes; 0 for the one that appends them
};

// With its header and its entry in the index.
int64 stored_size(const DeltaRow& row);

// The setting rollup.max_backlog, in megabytes.
inline int max_backlog = 1024;
inline double max_backlog_bytes() { return max_backlog * 1024.0 * 1024.0; }

Oid batch_type();
uint64 full_id(TransactionId recent);

Oid make_delta_table(const catalog::Definition& rollup);
bool is_delta_table(Oid relation);  // has the right shape and its index

// Appends a row that is visible after `command`. It does nothing if the table has gone or lost its shape: a broken
// rollup fails no write, and whatever broke it has already asked for a rebuild.
void append(Oid delta, const DeltaRow& row, CommandId command);
void append_marker(const catalog::Definition& rollup, const std::string& reason);

// Visits the rows that the snapshot sees, at the cost of those alone, for as long as `visit` returns true.
// A decoded batch is stored later than its changes, so it counts only if the snapshot also sees its writer.
void read_delta(Oid delta, const catalog::Horizon& horizon, Snapshot snapshot,
                const std::function<bool(const DeltaRow&)>& visit);

// Deletes those rows, and adds their number to this backend's count for the table.
void consume_delta(Oid delta, const catalog::Horizon& horizon, Snapshot snapshot);
std::map<Oid, int64>& consumed_rows();

// Where the rows of other transactions are that the snapshot does not see, and the same with this one's later rows.
catalog::Horizon horizon_of(Snapshot snapshot);
catalog::Horizon horizon_after(Snapshot snapshot);

}  // namespace rollup::log
