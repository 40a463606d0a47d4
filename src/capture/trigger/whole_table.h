// Captures all rows of a table at once, for DDL that adds them to a source or takes them away with no row event.
#pragma once

#include "catalog/triggers.h"

namespace rollup::capture {

// The caller has locked out the table's writers. Where the rows would overflow a backlog, or cannot be read, a marker
// with the reason takes their place.
void capture_table(Oid table, const std::vector<catalog::Reader>& readers, bool came, const std::string& reason);

// For the trigger, which fires while the rows are still there.
void capture_truncation(Oid table);

}  // namespace rollup::capture
