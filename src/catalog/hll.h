// The defaults of the extension hll, which hll_set_defaults and hll_set_max_sparse keep in the process. They change
// what hll_add_agg and hll_empty return, so a rollup pins them as it does settings.
#pragma once

#include "pg/session.h"

namespace rollup::catalog {

// This session's, as text. Empty without that extension.
std::string current_hll_defaults();

// Runs `body` under the given ones, or hll's own for none.
void with_hll_defaults(const std::string& pinned, const std::function<void()>& body);

// No rollback puts the session's back, and nothing may be called before it. So after an error the next statement does.
bool owes_hll_defaults();
void restore_hll_defaults();

}  // namespace rollup::catalog
