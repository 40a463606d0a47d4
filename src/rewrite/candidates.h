// Which rollups are worth a look for a query. Every query comes this way, so the answer "none" must be quick.
#pragma once

#include "pg/error.h"

namespace rollup::rewrite {

// False if the query surely has no level that groups its rows. It calls nothing.
bool may_group(const Query* query);

// The levels that group their rows, each after those inside it.
std::vector<Query*> grouping_levels(Query* query);

// The rollups that have a source at or below one of those levels or in a CTE, each with that source.
using Candidates = std::map<Oid, Oid>;
Candidates candidates_for(Query* query);

}  // namespace rollup::rewrite
