// Utility commands: carrying one out in the server's place, and what can be told of one that is running.
#pragma once

#include "pg/error.h"

namespace rollup::pg {

// Runs `body` between the event triggers of the command. It returns the relation that it made or changed, if any.
void as_command(Node* command, const std::function<Oid()>& body);

// The relation of that name, or InvalidOid. `lock` must check the rights and lock the relation. It is called again if
// the name refers to another relation once the lock is held.
Oid find_and_lock(const RangeVar* name, const std::function<void(Oid)>& lock);

// Whether the role has what REFRESH MATERIALIZED VIEW asks for.
bool may_maintain(Oid relation, Oid role);

// Whether the running command is dropping an object other than a relation. It tests for the exclusive lock, which
// findDependentObjects() takes on everything that a drop will remove before it removes anything.
bool is_being_dropped(Oid catalog, Oid object);

// Visits each node of a statement that has not been analysed, before its children.
void walk_raw(Node* tree, const std::function<void(Node*)>& visit);

}  // namespace rollup::pg
