// Tables that look ordinary, but whose rows may change without our triggers firing, or that cannot have triggers.
#pragma once

#include "pg/error.h"

namespace rollup::analyze {

bool has_citus();
bool is_citus_table(Oid table);

// While this is set, a Citus table counts as an ordinary table, as each of its shards is.
inline bool as_on_shards = false;

// What the table is, such as "a Citus table". Empty for a heap or a partitioned table whose rows are in this database,
// and for what is no table. Takes no lock on it.
std::string unknown_table_kind(Oid table);

// TimescaleDB moves rows to and from compressed chunks. Triggers see none of that, but the WAL shows it as changes.
bool is_hypertable(Oid table);

// The foreign table behind a rollup's live view.
bool is_live_scan(Oid table);

}  // namespace rollup::analyze
