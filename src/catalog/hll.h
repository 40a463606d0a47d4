// The defaults of the extension hll, which hll_set_defaults and hll_set_max_sparse keep in the process. They change
// what hll_add_agg and hll_empty return, so a rollup pins them as it does settings.
#pragma once

#include "pg/session.h"

namespace rollup::catalog {

// This session's, as text. Empty without that extension.
std::string current_hll_defaults();

// Runs `body` under the pinned defaults, or under hll's built-in ones if `pinned` is empty.
void with_hll_defaults(const std::string& pinned, const std::function<void()>& body);

// A rollback does not restore the session's defaults, and no SQL function may be called between an error and its
// rollback. So after an error in with_hll_defaults(), the next statement restores them.
bool owes_hll_defaults();
void restore_hll_defaults();

}  // namespace rollup::catalog
