// The extension's own tables, in the schema rollup. Live reads come this way, so there is no SPI here.
#pragma once

#include "pg/rows.h"

namespace rollup::catalog {

Oid own_table(const char* name);  // InvalidOid if absent

struct OwnRow {
    pg::RowBuffer columns;
    int width;
    ItemPointerData tid;
};

// Visits the row with that primary key, or else all rows.
void read_own_table(const char* name, std::optional<Datum> key, Snapshot snapshot,
                    const std::function<void(const OwnRow&)>& visit);

// False between the start of this library and ALTER EXTENSION rollup UPDATE. Changes are then kept, but not applied.
bool is_updated();
void require_updated();
inline constexpr const char* not_updated = "the extension is at version 0.1: run ALTER EXTENSION rollup UPDATE";

}  // namespace rollup::catalog
