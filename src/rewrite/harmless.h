// What happens if an expression meets a row that the query itself would never give it.
#pragma once

#include "pg/nodes.h"

namespace rollup::rewrite {

// False only for comparisons of columns and of their time buckets.
bool can_fail(Node* expression);

// Whether it is NULL if any of its columns is.
bool is_strict(Node* expression);

}  // namespace rollup::rewrite
