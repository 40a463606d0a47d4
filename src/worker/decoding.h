#pragma once

#include "worker/visit.h"

namespace rollup::worker {

// Keeps the slot moving whatever the rollups' policies and states, so that none can fill the disk with WAL, and drops
// it when no rollup needs it. `written` says that a transaction in this database has committed since the last time.
// While readers wait for it, it leaves advancing the slot to the decoder, which does that less often.
Outcome visit_decoder(bool written, bool is_awaited);

}  // namespace rollup::worker
