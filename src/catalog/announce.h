// Which rollups this transaction gives the worker a reason to look at. It is told when the transaction commits.
#pragma once

#include "pg/error.h"

namespace rollup::catalog {

struct Announcement {
    Oid table;    // InvalidOid for all rollups of the database
    bool urgent;  // the options changed, so the worker's earlier decision to wait is void
    bool on_commit;
};

void announce(Oid table, bool urgent = false, bool on_commit = false);

// A lazy rollup's live view was read. The worker is told at once, by a function that is set where there is a worker.
inline void (*on_read)(Oid table) = nullptr;
inline void announce_read(Oid table) {
    if (on_read != nullptr && !RecoveryInProgress()) on_read(table);
}

// What was announced since the last call.
std::vector<Announcement>& announcements();

}  // namespace rollup::catalog
