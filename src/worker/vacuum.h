// A busy log needs vacuum far more often than autovacuum comes by.
#pragma once

#include "pg/error.h"

namespace rollup::worker {

// Counts entries that this worker has deleted, and vacuums the log if that is due. Call it outside a transaction.
void vacuum_after(int64 trimmed);

}  // namespace rollup::worker
