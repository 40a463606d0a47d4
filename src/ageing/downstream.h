// Whether a rollup's groups can go without changing those that read it. This writes nothing.
#pragma once

#include "catalog/rollup.h"

namespace rollup::ageing {

// A rollup of which an open group would change if the groups for which a condition holds were removed, or InvalidOid.
// It goes by the active snapshot.
Oid reader_in_the_way(const catalog::Rollup& rollup, const std::string& condition);

}  // namespace rollup::ageing
