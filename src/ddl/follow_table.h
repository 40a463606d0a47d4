#pragma once

#include "catalog/definition.h"
#include "pg/catalog.h"

namespace rollup::ddl {

// After ALTER TABLE on NAME: the other objects follow its owner, and NAME_live its name, schema and column names.
void follow_table(const catalog::Definition& before, const pg::RelationFacts& table_before);

}  // namespace rollup::ddl
