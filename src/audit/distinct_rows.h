// Tells the source rows that are new from those that were met before, within work_mem.
#pragma once

#include "audit/behind.h"

namespace rollup::audit {

class DistinctRows {
public:
    explicit DistinctRows(pg::Workspace& workspace);

    void add(const SourceRow& row) const;

    // Visits, in their order, the rows that were added since the last call and have an id that no earlier one has.
    // Those that `visit` adds are left for the next call.
    void visit_new(const std::function<void(const SourceRow&)>& visit);

    [[nodiscard]] bool has_unvisited() const { return rows_.size() > visited_; }

private:
    pg::Workspace& workspace_;
    pg::Rows rows_;
    int64 visited_ = 0;
};

}  // namespace rollup::audit
