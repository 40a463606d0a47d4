// For commands that lock several tables against writers, who may take those tables in any order.
#pragma once

#include "pg/error.h"

namespace rollup::pg {

// The setting rollup.early_deadlock_check.
inline bool looks_early_for_deadlocks = true;

// Runs `body` in a subtransaction. After a deadlock it rolls back, which releases the locks, takes the lock that it was
// waiting for, and runs `body` again. It gives up only if others are waiting for a lock from before the call.
void giving_way(const std::function<void()>& body);

// Locks a table against writers. Suppose that we hold a weaker lock on the table while we wait, and the transaction
// that we wait for asks for a lock that conflicts with ours. The server then fails that transaction at once, before our
// deadlock check can run. So inside giving_way() this never waits while it holds a weaker lock: it rolls back, and
// takes the stronger lock first.
void lock_out_writers(Oid table, LOCKMODE mode);

// While `body` waits for a lock, this process looks for a deadlock every few milliseconds. The process that finds a
// deadlock is the one that fails, and others look only after deadlock_timeout. So we fail, and not a user's
// transaction.
void first_to_see_deadlocks(const std::function<void()>& body);

}  // namespace rollup::pg
