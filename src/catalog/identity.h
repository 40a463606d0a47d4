// The replica identity of a source. Capture from the WAL needs FULL, which logs the old rows of updates and deletes.
#pragma once

#include "core/sql.h"
#include "pg/server.h"

namespace rollup::catalog {

// Returns the identity that the table had, as words: "default", "nothing", or "index" and its name.
core::Strings make_identity_full(Oid table);

// Gives the table back the identity that make_identity_full() returned. It stays FULL, with a notice, if updates would
// fail under the old identity or its index is gone.
void restore_identity(Oid table, const core::Strings& old);

// Raises an error if a publication makes the table's updates or deletes fail, as a column list does with FULL.
void require_publishable(Oid table);

}  // namespace rollup::catalog
