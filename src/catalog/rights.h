// Nobody reads more through a rollup than they could without it.
#pragma once

#include "catalog/definition.h"

namespace rollup::catalog {

// Whether row security applies to the role.
bool is_filtered(Oid table, Oid role);

// Raises an error unless the current user owns the table. It also refuses a shard of a rollup, which only the
// coordinator may change.
void require_owner(Oid table);

// Raises an error unless the role may read all that the query reads, and no row security hides a row from it.
void require_read_rights(const analyze::Survey& survey, Oid role);

// The same for materialized views and foreign tables. The executor checks only the owner's rights on those.
void require_rights_on_unwatched(const analyze::Survey& survey, Oid role);

void require_trigger_rights(const std::vector<analyze::Source>& sources, Oid role);

// Raises an error unless the role may read every row and column of the table.
void require_whole_table(Oid table, Oid role);

// What the views show the current user of a rollup. Errors and seals may quote any row, so a role that may read only
// a part of the rollup sees neither.
enum class Sight { nothing, figures, some_columns, everything };
Sight sight_of(const Definition& rollup);

// For work on a rollup that anyone's write or DDL may set off. Unless the current user may see everything, notices are
// kept from the client, and an error loses its text, which goes to the server's log.
void discreetly(const Definition& rollup, const std::function<void()>& body);

}  // namespace rollup::catalog
