// Tables that join or leave a source: partitions and inheritance children. Their rows are captured like inserts and
// deletes, so each such change costs that table alone.
#pragma once

#include "catalog/triggers.h"

namespace rollup::ddl {

// Those that are past their restore.
std::vector<catalog::Reader> readers_of_children(Oid parent);

// Who captured each table before the command.
using Moves = std::map<Oid, std::vector<catalog::Reader>>;

// While the catalogs do not yet show that `child` gains or loses `parent`. Then at the command's end.
Moves note_move(Oid child, Oid parent);
void follow_moves(const Moves& moves);

// DETACH CONCURRENTLY hides the partition with its first commit, and may never get to its second.
void follow_pending_detach(const AlterTableStmt* command);
bool is_being_detached(Oid partition);

// Once DROP TABLE has its locks, and before it removes anything. Returns the tables that it has taken care of.
std::vector<Oid> capture_dropped(const DropStmt* command);

// For any other table that has come or gone under `parent`.
void follow_unread_child(Oid parent);

}  // namespace rollup::ddl
