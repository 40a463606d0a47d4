// Takes groups out of the seals and expiries, and computes them again.
#pragma once

#include "pg/error.h"

namespace rollup::ageing {

// `condition` is the predicate as catalog::to_condition() gives it. Without `force`, no stored row may be lost.
void open_groups(Oid table, const std::string& predicate, const std::string& condition, bool force);

}  // namespace rollup::ageing
