// Gives tables to Citus. Call these inside change_cluster().
#pragma once

#include "catalog/definition.h"

namespace rollup::citus {

// For an empty table.
void colocate(const std::string& table_sql, const std::string& column, Oid anchor);

// For NAME, with its rows, by the column at this position.
void distribute_rollup(const catalog::Definition& rollup, int key, Oid anchor);

}  // namespace rollup::citus
