// A rollup's groups with their keys and parts, as a query reads them. No other file of the rewrite knows where they are
// stored.
#pragma once

#include "engine/backlog.h"
#include "pg/rows.h"
#include "rewrite/alternative.h"

namespace rollup::rewrite {

// The table that holds the groups.
Oid groups_table(const catalog::Rollup& rollup);

// Analyses an expression over the stage's columns. Each Var of the result has a column's id for its attribute number.
Node* parse_over_groups(const catalog::Rollup& rollup, const std::string& expression);

// The use's columns of the present groups: a UNION ALL of the stored ones that were not replaced and the new ones. It
// asks for no rights.
Query* groups_query(const catalog::Rollup& rollup, const Use& use);

// Works out the replaced and the new groups under the active snapshot, and publishes them for that query. Without a
// backlog there are none.
void publish_pending(const catalog::Rollup& rollup, const Use& use, const engine::Backlog* backlog,
                     pg::Workspace& workspace);

}  // namespace rollup::rewrite
