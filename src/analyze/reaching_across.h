// Whether the rows behind one value of a key also count in the output rows of other values.
#pragma once

#include "pg/error.h"

namespace rollup::analyze {

// The construct that makes them count there, such as "a window function", or empty. It goes by the form of the query
// alone, and is used only for warnings. The column is counted from 0.
std::string what_reaches_across(const Query* query, int column);

}  // namespace rollup::analyze
