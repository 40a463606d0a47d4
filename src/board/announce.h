// Which rollups this transaction gives the worker a reason to look at. It is told when the transaction commits.
#pragma once

#include "pg/error.h"

namespace rollup::board {

struct Announcement {
    Oid table;    // InvalidOid for all rollups of the database
    bool urgent;  // the options changed, so the worker's earlier decision to wait is void
    bool on_commit;
};

void announce(Oid table, bool urgent = false, bool on_commit = false);

// Stands for the database's decoder where a rollup is expected. No table has this OID.
inline constexpr Oid decoder_job = 1;

// For what counts whether or not the transaction commits, such as a read of a lazy rollup.
void announce_now(Oid table);

// What was announced since the last call.
std::vector<Announcement>& announcements();

}  // namespace rollup::board
