// The stored rows that a patch replaces, which a live scan must leave out.
#pragma once

#include "core/sql.h"
#include "pg/rows.h"

namespace rollup::live {

// Their ids are held in memory if they fit in work_mem. Otherwise the statement that reads the stored rows leaves them
// out, by a join that spills to disk.
class ReplacedRows {
public:
    ReplacedRows() = default;
    explicit ReplacedRows(const pg::Rows& patch);  // in memory, however many they are
    ReplacedRows(const pg::Rows& patch, pg::Workspace& workspace);

    // What that statement must add to its conditions on the table "stored", or nothing.
    [[nodiscard]] core::Strings conditions() const;

    // Changes the planner's settings to suit those conditions, until the innermost as_owner() ends.
    void guide_planner() const;

    // For a row that the statement returned.
    [[nodiscard]] bool contains(Datum tid) const;

private:
    std::vector<int64> sorted_;
    bool is_published_ = false;
};

}  // namespace rollup::live
