// Which rollups this transaction gives the worker a reason to look at. It is told when the transaction commits.
#pragma once

#include "pg/error.h"

namespace rollup::catalog {

struct Announcement {
    Oid table;    // InvalidOid for all rollups of the database
    bool urgent;  // the options changed, so the worker's earlier decision to wait is void
};

void announce(Oid table, bool urgent = false);

// What was announced since the last call.
std::vector<Announcement>& announcements();

}  // namespace rollup::catalog
