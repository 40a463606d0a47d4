// DROP of a relation that a rollup is made of, or reads.
#pragma once

#include "pg/server.h"

namespace rollup::ddl {

// Raises an error for such a DROP without CASCADE. The server would refuse it too, but would name hidden views. This
// error names the rollup, and says how to drop it.
void refuse_lone_drop(const DropStmt* command);

// A restore with --clean drops a rollup by its definition. This returns NAME for each that the command drops so.
std::vector<Oid> cleaned_by_restore(const DropStmt* command);

// A cascade may reach a rollup from any kind of object.
bool may_cascade(const Node* command);

// Whether the extension may take locks for the command that it would not take by itself: it retypes a column of a
// source, or drops a rollup.
bool takes_extra_locks(const Node* command);

}  // namespace rollup::ddl
