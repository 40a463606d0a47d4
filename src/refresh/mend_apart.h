// Changing what a rollup captures locks out the writers of a source until the commit. In the transaction of the rebuild
// that follows, it would block them for the whole rebuild.
#pragma once

#include "pg/server.h"

namespace rollup::refresh {

// If the rollup has a defect whose mending blocks writers, an errand mends it and commits. Nothing is done if no
// process is free, or if this transaction has written, since the errand could not see those writes. The caller holds
// the rollup's lock.
void mend_apart(Oid table);

void serve_mending_errand(Datum argument);

}  // namespace rollup::refresh
