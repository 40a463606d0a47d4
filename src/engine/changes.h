// A source's pending changes as statements read them: packed rows of the captured attributes, then the sign.
#pragma once

#include "engine/backlog.h"
#include "log/batch.h"

namespace rollup::engine {

// Of each source that has any.
std::map<int, pg::Rows> gather_changes(const catalog::Rollup& rollup, const Backlog& backlog, pg::Workspace& workspace);

// Adds to a source's changes, which may be none so far.
class MoreChanges {
public:
    MoreChanges(const catalog::Captured& captured, const pg::Rows& so_far, pg::Workspace& workspace);

    [[nodiscard]] TupleDesc descriptor() const { return rows_.descriptor(); }
    void add(log::RowValues row, bool came);
    pg::Rows finish();

private:
    void store();

    log::BatchColumns columns_;
    pg::Rows rows_;
    int64 count_;
    log::BatchWriter batch_;
};

}  // namespace rollup::engine
