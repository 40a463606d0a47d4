// Tells sealed rows from open ones, and which rows the stages have given up.
#pragma once

#include "catalog/control.h"
#include "catalog/seal_index.h"
#include "engine/open_table.h"

namespace rollup::engine {

// The seals under the active snapshot. They are read when they are first needed. Use it as the owner.
class Sealed {
public:
    Sealed(const catalog::Rollup& rollup, const std::optional<catalog::Control>& control);

    [[nodiscard]] bool possible() const { return rollup_.seals != InvalidOid; }

    // For rows of NAME. An expired group counts as sealed too.
    bool holds(RowView row);
    bool is_expired(RowView row);
    catalog::SealCover cover();

    // Whether the stage may have given up some groups, which it then lacks or has wrong.
    bool lacks_groups(core::NodeId stage);
    catalog::SealCover cover(core::NodeId stage);

    // The rows that belong to none of those groups. `place_of` says where they have one of the stage's columns.
    pg::Rows still_kept(core::NodeId stage, const pg::Rows& rows, const std::function<int(core::ColumnId)>& place_of,
                        pg::Workspace& workspace);

private:
    catalog::SealIndex& index();

    const catalog::Rollup& rollup_;
    std::optional<TimestampTz> stamp_;
    catalog::SealQuestion is_sealed_;
    catalog::SealQuestion is_expired_;
    std::shared_ptr<catalog::SealIndex> index_;
};

// Where rows have each of a rollup's keys that a stage has, or -1.
std::vector<int> places_of_keys(const core::KeyColumns& keys, const std::function<int(core::ColumnId)>& place_of);

pg::Rows filtered(const pg::Rows& rows, pg::Workspace& workspace, const std::function<bool(TupleTableSlot*)>& keep);

}  // namespace rollup::engine
