// A rollup's rows against its query, run afresh through upstream rollups under the active snapshot.
#pragma once

#include "catalog/rollup.h"
#include "pg/rows.h"

namespace rollup::audit {

// The problem, 'extra' or 'missing', and the row, for the open groups and with pending changes taken into account.
pg::Rows open_mismatches(const catalog::Rollup& rollup, pg::Workspace& workspace);

// The key, the stored row and the query's, for the sealed groups that meet a condition from to_condition().
// Expired groups are left out and, if asked, so are those for which the query has no row.
pg::Rows late_groups(const catalog::Rollup& rollup, const std::string& condition, bool with_rows,
                     pg::Workspace& workspace);

}  // namespace rollup::audit
