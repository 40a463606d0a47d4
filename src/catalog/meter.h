// Counts a rollup's reads and refreshes.
//
// The server counts the scans of NAME. The rest is kept beside them in its statistics, under the OIDs of the rollup's
// views, so that all figures cover the same period on the same server, through restarts, crashes and resets.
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
    std::span<std::pair<Oid, int64>> mark_;  // for NAME and its indexes: this backend's scans that pass for reads
    core::Duration time_{};
};

// The scans of NAME between these two are no reads. Work that goes on after a refresh may end more than once.
void begin_upkeep(Oid table);
void end_upkeep(const Definition& rollup, std::optional<core::Duration> counted);

// After the first fill. Parallel workers that built its indexes have published scans that this backend never saw.
void disown_scans(const Definition& rollup);

}  // namespace rollup::catalog
