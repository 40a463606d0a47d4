#pragma once

#include "core/plan.h"

namespace rollup::core {

// Notes on each stage of a pruned plan which columns the operators above it look its rows up by.
void choose_stage_indexes(Plan& plan);

}  // namespace rollup::core
