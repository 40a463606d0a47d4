// Deletes the entries that every reader's cursor covers. An old snapshot still sees them, with the old cursors.
//
// That needs no lock against refreshes, because every rollup holds the log back, also one that awaits a rebuild:
//
//   - A cursor moves only under its rollup's lock, and to a later snapshot. A refresh at READ COMMITTED takes its
//     snapshot after that lock, and one above that fails if the control row has changed since its snapshot.
//   - A rollup begins to read a stream only while the source's writers are locked out, so there is no later entry until
//     its cursor is committed.
//   - A restored rollup has no cursor, and nothing is trimmed from its streams until it has one.
//
// The trimming transaction's own snapshots do lose the entries. So the cursors that its active snapshot sees hold the
// log back too.
//
// The table rollup.trimmed says for each stream where the next trim begins, so that none walks over dead rows.
#pragma once

#include "pg/error.h"

namespace rollup::log {

// The setting rollup.max_backlog, in megabytes.
inline int max_backlog = 1024;
inline double max_backlog_bytes() { return max_backlog * 1024.0 * 1024.0; }

// The setting rollup.trim_after, in kilobytes. A trim costs more than a small refresh, so a rollup trims only once it
// has passed that much of the log.
inline int trim_after = 256;
inline bool is_worth_trimming(int64 bytes) { return bytes >= int64{trim_after} * 1024; }

// Both return how many entries they deleted. They leave out a stream that another transaction is trimming.
int64 trim(const std::vector<int64>& streams);
int64 trim_all();

int64 times_trimmed(int64 stream, Snapshot snapshot);

}  // namespace rollup::log
