// Failures that no table holds: those of decoding, and those that a full disk kept the worker from recording.
#pragma once

#include "pg/error.h"

namespace rollup::worker {

// For a job of this database. An empty message says that all is well again.
void note_failure(Oid table, const std::string& message);
std::string noted_failure(Oid table);

}  // namespace rollup::worker
