// Turns a materialized view into a rollup's table.
#pragma once

#include "catalog/definition.h"

namespace rollup::lifecycle {

// The view's query, with the names that its columns have today.
Query* query_to_adopt(Oid view, const catalog::Options& options);

// The relation keeps its OID, and so its rows, its row type and all that refers to either. The caller has locked it.
void make_plain_table(Oid view);

}  // namespace rollup::lifecycle
