// Whether a rollup's groups can go without changing those that read it. This writes nothing.
#pragma once

#include "catalog/rollup.h"

namespace rollup::ageing {

// A rollup that reads this one, and has an open group that would change if the groups matching `condition` were
// removed. InvalidOid if there is none. It uses the active snapshot.
Oid reader_in_the_way(const catalog::Rollup& rollup, const std::string& condition);

}  // namespace rollup::ageing
