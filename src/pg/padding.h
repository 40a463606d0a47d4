// From PostgreSQL 16 on, a Var lists the outer joins that can make it NULL (varnullingrels). These functions clear or
// set that list, and do nothing before 16.
#pragma once

#include "pg/error.h"

namespace rollup::pg {

// Both change the Vars of one range table entry in place.
void forget_padding(Query* query, int index);
void forget_padding(Node* expression, int index);

// The query must have no LATERAL item, and no Var may stand in two places.
void mark_padding(Query* query, int index);

}  // namespace rollup::pg
