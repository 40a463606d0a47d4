// The sizes past which a query is not kept incrementally. Planning its changes would take longer than running it.
#pragma once

#include "pg/error.h"

namespace rollup::analyze {

// Throws Unsupported. It looks through views, and stops as soon as it is past a limit.
void require_within_limits(Query* query);

}  // namespace rollup::analyze
