// The first refresh of a new query, in the transaction that defines it.
#pragma once

#include "pg/error.h"

namespace rollup::refresh {

// Without `populate`, or where this transaction cannot do it, the rollup is only made ready for a later refresh.
// Returns how many rows it wrote.
int64 fill(Oid table, bool populate);

}  // namespace rollup::refresh
