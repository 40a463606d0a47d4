// Gives a rollup another query, and keeps what users have attached to it.
#pragma once

#include "catalog/rollup.h"

namespace rollup::catalog {

// Returns false, and changes nothing, if the query is the one that the rollup has. Otherwise a rebuild is pending.
bool replace_query(Oid table, Query* query, const std::string& lineage);

}  // namespace rollup::catalog
