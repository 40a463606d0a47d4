// A session's side of rollup.wait: it looks, asks the worker for what is missing, and sleeps until a refresh commits.
#pragma once

#include "pg/error.h"

namespace rollup::worker {

// Returns whether NAME has, by the deadline, caught up with what is committed now. It keeps no lock.
bool wait_for(Oid table, TimestampTz deadline);

}  // namespace rollup::worker
