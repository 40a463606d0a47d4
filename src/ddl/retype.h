// ALTER COLUMN TYPE, which the server refuses while a view uses the column. So a rollup's query is set aside as text
// when the command starts, and is analysed and installed again when the command has ended.
#pragma once

#include "lifecycle/replace.h"

namespace rollup::ddl {

// The queries, by NAME.
using Suspended = std::map<Oid, lifecycle::SuspendedQuery>;

Suspended begin_retyping(AlterTableStmt* command);
void finish_retyping(Suspended suspended);

}  // namespace rollup::ddl
