#pragma once

#include "core/plan.h"

namespace rollup::core {

// Text that is the same for two plans if they store the same rows. It holds no name of a table or of a column.
std::string fingerprint(const Plan& plan);

}  // namespace rollup::core
