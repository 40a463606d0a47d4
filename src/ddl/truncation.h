// TRUNCATE of a rollup's own tables, as test suites do it: along with all that the rollup reads.
#pragma once

#include "pg/error.h"

namespace rollup::ddl {

// For the guard. Raises an error unless the command may empty this table, and returns false if it is no rollup's.
bool admit_truncation(Oid table);

// After the command, for the rollups whose guards did not fire.
void follow_truncation(const TruncateStmt* command);

// The extension's tables hold no users' rows, and every rollup depends on them. This returns the command without those
// tables, or null if it lists none of them.
TruncateStmt* sparing_own_tables(const TruncateStmt* command);

// Whether the command may lock a rollup's tables or sources, which a refresh takes in another order.
bool may_meet_refresh(const TruncateStmt* command);

}  // namespace rollup::ddl
