// For commands that lock several tables against writers, who may take those tables in any order.
#pragma once

#include "pg/error.h"

namespace rollup::pg {

// The setting rollup.early_deadlock_check.
inline bool looks_early_for_deadlocks = true;

// Runs `body` in a subtransaction. If that deadlocks, its locks are released, and it runs again once it has the lock
// that it was waiting for. It fails only where a lock from before the call is what others are waiting for.
void giving_way(const std::function<void()>& body);

// Locks a table against writers. The server fails at once, with no check that giving_way() could win, a transaction
// that we wait for and that asks for a lock which we hold on the same table. So inside giving_way() this never waits
// while it holds a weaker lock, but rolls back and takes this one first.
void lock_out_writers(Oid table, LOCKMODE mode);

// While `body` waits for a lock, this process looks for a deadlock every few milliseconds. Whoever finds one is its
// victim, and others look only after deadlock_timeout.
void first_to_see_deadlocks(const std::function<void()>& body);

}  // namespace rollup::pg
