#pragma once

namespace rollup::refresh {

// Refreshes the on_commit rollups whose sources this transaction wrote. Call it just before the commit.
void refresh_on_commit();

}  // namespace rollup::refresh
