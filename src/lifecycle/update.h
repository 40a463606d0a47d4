// The part of ALTER EXTENSION rollup UPDATE, from version 0.1, that SQL cannot do.
#pragma once

namespace rollup::lifecycle {

// First. It waits for the writers who still fill delta tables, and keeps later ones out until the update commits.
void lock_for_update();

// Last. It moves the pending changes to the log, drops the delta tables, and gives each rollup that was right under its
// old fingerprint the new one.
void update_from_0_1();

}  // namespace rollup::lifecycle
