// The part of ALTER EXTENSION rollup UPDATE, from version 0.1, that SQL cannot do.
#pragma once

namespace rollup::lifecycle {

// The update's first step. It waits for the writers who still fill delta tables, and keeps later ones out until the
// update commits.
void lock_for_update();

// The last step. It moves the pending changes to the log, drops the delta tables, and gives the new fingerprint to each
// rollup whose old one was current.
void update_from_0_1();

}  // namespace rollup::lifecycle
