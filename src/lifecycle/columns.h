// Brings the columns of NAME and NAME_live in line with a new query.
#pragma once

#include "catalog/relations.h"
#include "core/sql.h"
#include "pg/spi.h"

namespace rollup::lifecycle {

core::Strings names_of(const catalog::ColumnSpecs& columns);
inline core::Strings column_names(Oid relation) { return names_of(catalog::columns_of(relation)); }

// Gives the first columns of the query these names, and returns it.
Query* with_names(Query* query, const core::Strings& names);

// The query as text that still holds if the columns that it reads get other types.
std::string sql_for_any_types(Query* query);

// Replaces the grants on `to` and its columns with those of `from`. With `only`, just that privilege is copied.
void copy_grants(Oid from, Oid to, const pg::Text& only = std::nullopt);

std::string type_clause(const catalog::ColumnSpec& column);  // with its collation

// Whether a view names a column.
bool depends_on(Oid view, Oid relation, int attribute);

// Whether the stored values of open rows survive a change of type. If not, they are NULL until the rebuild.
bool keeps_values(const catalog::ColumnSpec& before, const catalog::ColumnSpec& after);

// `sealed_rows` is a FROM item for the rows whose values must survive, or empty.
void change_columns(const catalog::Definition& rollup, const catalog::ColumnSpecs& wanted,
                    const std::string& sealed_rows);

// Points the view at the rollup's foreign table. A view cannot lose or retype a column, so a new one may take its
// place, with its grants and dependent views. Then the old one is returned, for the caller to drop.
Oid change_live_view(catalog::Definition& rollup, const catalog::ColumnSpecs& before,
                     const catalog::ColumnSpecs& wanted);

}  // namespace rollup::lifecycle
