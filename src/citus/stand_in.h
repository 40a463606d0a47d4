// On a node, a query's scan of a shard of the stand-in becomes that shard's live rows, or the one row on which an order
// is carried out.
#pragma once

#include "citus/shard.h"
#include "pg/rows.h"

namespace rollup::citus {

// For a statement that has just been analysed.
inline bool may_read_stand_in(const char* text) { return text != nullptr && strstr(text, "d_shards_") != nullptr; }
void replace_stand_ins(Query* query);

// Raises an error unless this server replaces the shards of that table.
void require_answered(Oid stand_in);

// Raises an error unless the current user may read the rollup.
void require_reader(const std::string& prefix);

// The shard's live rows, also before it has been adopted.
void add_live_rows(const Shard& shard, const pg::Rows& result);

}  // namespace rollup::citus
