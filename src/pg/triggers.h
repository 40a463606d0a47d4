// What it takes to fire a table's triggers outside the executor.
#pragma once

#include "pg/server.h"

namespace rollup::pg {

inline std::span<const Trigger> triggers_of(Relation table) {
    if (table->trigdesc == nullptr) return {};
    return {table->trigdesc->triggers, static_cast<size_t>(table->trigdesc->numtriggers)};
}

// The columns that UPDATE OF is tested against, in an executor state that init_range_table() has set up.
inline Bitmapset*& updated_columns(EState* state) {
#if PG_VERSION_NUM >= 160000
    return linitial_node(RTEPermissionInfo, state->es_rteperminfos)->updatedCols;
#else
    return linitial_node(RangeTblEntry, state->es_range_table)->updatedCols;
#endif
}

}  // namespace rollup::pg
