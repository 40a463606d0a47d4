// Utility commands: carrying one out in the server's place, and what can be told of one that is running.
#pragma once

#include "pg/error.h"

namespace rollup::pg {

// Runs `body` between the event triggers of the command. It returns the relation that it made or changed, if any.
void as_command(Node* command, const std::function<Oid()>& body);

// The relation of that name, or InvalidOid. `lock` checks the rights and locks it, and is called again for another if
// the name has moved meanwhile.
Oid find_and_lock(const RangeVar* name, const std::function<void(Oid)>& lock);

// Whether the role has what REFRESH MATERIALIZED VIEW asks for.
bool may_maintain(Oid relation, Oid role);

// For an object that is no relation. findDependentObjects() locks all that a drop will remove before the first goes.
bool is_being_dropped(Oid catalog, Oid object);

// Visits each node of a statement that has not been analysed, before its children.
void walk_raw(Node* tree, const std::function<void(Node*)>& visit);

}  // namespace rollup::pg
