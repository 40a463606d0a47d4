// The owner finds rows by their ids, and the caller reads them: so nobody sees a row that they could not select.
#pragma once

#include "catalog/rollup.h"
#include "pg/select.h"

namespace rollup::audit {

std::vector<Oid> tables_read(const catalog::Rollup& rollup);

// From a FROM item whose column "id" is like "16384/(0,1)", a query for the rows that are to be published as _ids_.
// Their first column is like "16384(0,1)", as it is in all that follows.
std::string split_ids(const std::string& from);

// The id and the expression `data` for those of the published rows that the caller may see.
pg::Rows fetch_as_caller(Oid table, const char* data, pg::Workspace& workspace, bool in_order = false);

// The text of an array of the ids that are in `all` and not in `visible`.
std::string hidden_ids(const pg::Rows& all, const pg::Rows& visible, pg::Workspace& workspace);

// Takes those rows out of the tables that a query reads, as a policy would.
void hide_rows(Query* query, const std::vector<Oid>& tables, const std::string& hidden);

}  // namespace rollup::audit
