// What rollup.progress shows of the refresh that this backend runs.
//
// The figures are the tag of a lock that nobody else takes, so the view needs no shared memory of the extension's own.
#pragma once

#include "pg/error.h"

namespace rollup::refresh {

// In the order of their names in the view.
enum class Phase { reading_changes, applying_changes, running_query, writing_rows, building_indexes };

class Progress {
public:
    Progress(Oid table, TimestampTz started_at);
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress();

    // For the innermost refresh, if there is one.
    static void enter(Phase phase);

private:
    Oid table_;
    TimestampTz started_at_;
    std::optional<LOCKTAG> shown_;
    Progress* outer_;
};

}  // namespace rollup::refresh
