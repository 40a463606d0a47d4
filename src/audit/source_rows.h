// The rollup's owner finds the ids of source rows, and the caller then reads the rows. So nobody sees a row that they
// could not select.
#pragma once

#include "catalog/rollup.h"
#include "pg/select.h"

namespace rollup::audit {

std::vector<Oid> tables_read(const catalog::Rollup& rollup);

// Takes a FROM item whose column "id" is like "16384/(0,1)", and returns a query for the rows to publish as _ids_.
// Their first column is the id without its slash, "16384(0,1)", which is the form that the functions below use.
std::string split_ids(const std::string& from);

// The id and the expression `data` for each row of the table that is listed in _ids_ and that the caller may see.
pg::Rows fetch_as_caller(Oid table, const char* data, pg::Workspace& workspace, bool in_order = false);

// The text of an array of the ids that are in `all` and not in `visible`.
std::string hidden_ids(const pg::Rows& all, const pg::Rows& visible, pg::Workspace& workspace);

// Takes the rows with the `hidden` ids out of the tables that a query reads, as a policy would.
void hide_rows(Query* query, const std::vector<Oid>& tables, const std::string& hidden);

}  // namespace rollup::audit
