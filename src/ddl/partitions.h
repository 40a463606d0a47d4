// Tables that join or leave a source: partitions and inheritance children. Their rows are captured like inserts and
// deletes, so each such change costs that table alone.
#pragma once

#include "catalog/triggers.h"

namespace rollup::ddl {

// The rollups that read the table's children too, except those that are still being restored.
std::vector<catalog::Reader> readers_of_children(Oid parent);

// For each table, the rollups that captured it before the command.
using Moves = std::map<Oid, std::vector<catalog::Reader>>;

// Call note_move() while the catalogs do not yet show that `child` gains or loses `parent`, and follow_moves() when the
// command ends.
Moves note_move(Oid child, Oid parent);
void follow_moves(const Moves& moves);

// DETACH CONCURRENTLY hides the partition with its first commit, and may never get to its second.
void follow_pending_detach(const AlterTableStmt* command);
bool is_being_detached(Oid partition);

// Captures the rows of the dropped tables as deletes. Call it once DROP TABLE has its locks, and before it removes
// anything. Returns the tables that it has dealt with.
std::vector<Oid> capture_dropped(const DropStmt* command);

// Appends a marker for a child that has joined or left `parent` without its rows being captured.
void follow_unread_child(Oid parent);

}  // namespace rollup::ddl
