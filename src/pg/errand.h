// An errand is work that a session has a background process do, in a transaction of its own, and waits for.
//
// The process joins the session's lock group, as a parallel worker does. So it never waits for the session's locks,
// and the deadlock detector, which does not see the session's wait on a latch, counts the process's waits as the
// session's. It is gone before the session's transaction releases its locks, also after an error or a cancel.
#pragma once

#include "pg/error.h"

namespace rollup::pg {

// `function` is the exported symbol that calls serve_errand(). The errand's error is raised here. Returns false if no
// process is free within a few seconds.
bool send_errand(const char* name, const char* function, uint64 task);

void serve_errand(Datum argument, const std::function<void(uint64 task)>& work);

}  // namespace rollup::pg
