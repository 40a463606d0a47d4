// Counts a rollup's reads and refreshes.
//
// The server counts the scans of NAME. The other figures are kept in the same statistics, under the OIDs of the
// rollup's views. So all cover the same period on the same server, through restarts, crashes and resets.
#pragma once

#include "catalog/definition.h"

namespace rollup::catalog {

struct Timed {
    int64 count = 0;
    core::Duration time{};
};

struct Usage {
    int64 table_reads = 0;  // scans of NAME, without those that refreshes and the other reads made
    Timed live;             // the time is what it took to lay the pending changes over the table
    Timed rewritten;
    int64 unaided = 0;  // reads of NAME_live that had to run the query
    Timed refreshes;
};

Usage usage_of(const Definition& rollup);

// One read, however often its scan starts again. It writes nothing and takes no lock but a reader's on NAME. It has no
// destructor, and lasts as long as the memory context in which it was made.
class ReadMeter {
public:
    enum Kind { live, rewritten };

    // Before the read first touches NAME.
    explicit ReadMeter(const Definition& rollup);

    // After each start of the scan, with the time at which that began.
    void started(TimestampTz since) { time_ += core::Duration(GetCurrentTimestamp() - since); }

    // When the scan ends well.
    void finish(Kind kind, bool ran_the_query) const;

private:
    Oid table_;
    Oid view_;
    Oid live_;
    Oid scan_;
    // For NAME and each of its indexes: how many of this backend's scans counted as users' reads when this read began.
    std::span<std::pair<Oid, int64>> mark_;
    core::Duration time_{};
};

// Scans of NAME between these two calls do not count as reads. end_upkeep() may be called again for work that follows a
// refresh. With `counted`, it also counts a refresh of that duration.
void begin_upkeep(Oid table);
void end_upkeep(const Definition& rollup, std::optional<core::Duration> counted);

// Marks all scans of NAME so far as the extension's own. Call it after the first fill: parallel workers that built the
// indexes have published scans that this backend never saw.
void disown_scans(const Definition& rollup);

}  // namespace rollup::catalog
