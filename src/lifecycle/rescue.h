// Sealed rows have no other copy, so they are saved when a cascade drops their rollup. They are read while the query
// and the types of the columns still exist, and are written to a new table when the command has ended.
#pragma once

#include "catalog/relations.h"
#include "pg/rows.h"

namespace rollup::lifecycle {

// Whether the rollup has seals under the latest snapshot, or a retention policy that will make some.
bool is_sealing(const catalog::Definition& rollup);

class Rescue {
public:
    // Locks NAME. If the seals cannot be evaluated, all of its rows are taken.
    explicit Rescue(const catalog::Definition& rollup);

    // Makes NAME_sealed if there are rows, and says so. NAME must still exist.
    void keep() const;

    void close() { workspace_.close(); }

private:
    void read(const std::string& from);

    catalog::Definition rollup_;
    catalog::ColumnSpecs columns_;
    pg::Workspace workspace_;
    pg::Rows rows_;
    bool has_open_rows_ = false;
};

}  // namespace rollup::lifecycle
