// What rollup.progress shows of the refresh that this backend runs.
#pragma once

#include "pg/row_counter.h"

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
    TimestampTz started_at_;
    pg::Figure phase_;
    pg::RowCounter rows_;
    Progress* outer_;
};

}  // namespace rollup::refresh
