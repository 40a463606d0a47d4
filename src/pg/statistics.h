// Two counters of any relation in the server's cumulative statistics. They are added up in the backend and published
// when it is idle, so they take no lock and no write, and they work on a standby.
#pragma once

#include "pg/error.h"

namespace rollup::pg {

struct Counts {
    int64 scans = 0;
    // Kept in the counter of HOT updates. The server leaves that at zero for an index, a view or a foreign table, and
    // adds it to no total of the database.
    int64 spare = 0;
};

// What this backend has not yet published. Nothing is published in the middle of a transaction.
Counts own_counts(Oid relation);

// Of all backends, since the statistics were last reset.
Counts all_counts(Oid relation);

// A relation's counters are removed when it is dropped, so the caller must hold a lock that prevents the drop.
void add_counts(Oid relation, Counts more);

}  // namespace rollup::pg
