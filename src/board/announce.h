// Collects the rollups that this transaction gives the worker a reason to look at. They are posted on the board when
// the transaction commits.
#pragma once

#include "pg/error.h"

namespace rollup::board {

struct Announcement {
    Oid table;    // InvalidOid for all rollups of the database
    bool urgent;  // the options changed, so the worker's earlier decision to wait is void
    bool on_commit;
};
void announce(Oid table, bool urgent = false, bool on_commit = false);

// The rollups that read a source, directly or through other rollups. A write announces them as one, at a cost that does
// not grow with their number: they are posted again only if a worker has taken some job since the last time.
struct Audience {
    std::set<Oid> scheduled;
    std::set<Oid> on_commit;
    mutable uint64 posted_in = 0;  // Board::round when they were last posted
};
void announce(const std::shared_ptr<const Audience>& audience);

// Stands for the database's decoder where a rollup is expected. No table has this OID.
inline constexpr Oid decoder_job = 1;

// Posts the job at once, for an event that counts even if the transaction does not commit, such as a read of a lazy
// rollup.
void announce_now(Oid table);

// announcements() has what this transaction has announced one by one. announced_rollups() also has the rollups of its
// audiences.
std::vector<Announcement>& announcements();
std::set<Oid> announced_rollups();
bool has_announced();

// One of these ends each transaction.
void post_announced();
void forget_announced();

}  // namespace rollup::board
