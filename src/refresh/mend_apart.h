// Changing what a rollup captures locks out the writers of a source until the commit. Done in the transaction of the
// rebuild that follows, it would stop them for all of that time.
#pragma once

#include "pg/server.h"

namespace rollup::refresh {

// If the rollup has such a defect, has it mended and committed by an errand. It is left as it is if no process is free,
// or if this transaction has written: the errand could not see that. The caller holds the rollup's lock.
void mend_apart(Oid table);

void serve_mending_errand(Datum argument);

}  // namespace rollup::refresh
