// Texts that are the same for two plans if they store the same rows. They hold no name of a table or of a column.
#pragma once

#include "core/plan.h"

namespace rollup::core {

// The operators with their expressions. How they are put into SQL, and what only makes that quicker, is left out.
std::string structure_of(const Plan& plan);

// The text that version 0.1 hashed: the statements that fill the stages. It must stay as it is for the plans that 0.1
// could make, or the first refresh after an update rebuilds. test/cluster/update.cpp checks that.
std::string fingerprint_0_1(Plan plan);

}  // namespace rollup::core
