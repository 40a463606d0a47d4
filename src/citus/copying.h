// Citus moves and splits shards without blocking writes by logical replication. If the receiver cannot apply one
// change, it tries that change for ever, and the move never ends. NAME has REPLICA IDENTITY FULL, which can cause that
// in two ways.
#pragma once

#include "pg/error.h"

namespace rollup::citus {

// Call it after CREATE PUBLICATION. In a split, Citus gives the new shards their replica identity only after it has
// made the slot, and a change in between would be sent as if they had none. So the shards of NAME get theirs here,
// before the slot is made.
void follow_publication(const std::string& name);

// Before a table is written. The receiver finds a row by comparing all columns, so this raises an error if the table is
// being replicated by Citus and has a type without equality, such as json.
void require_replicable(Relation table);

}  // namespace rollup::citus
