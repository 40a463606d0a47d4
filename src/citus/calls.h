// verify, late, drill and culprits, for a rollup with shards.
#pragma once

#include "catalog/definition.h"
#include "core/sql.h"
#include "pg/rows.h"

namespace rollup::citus {

// Calls the function on each shard, as the current user, and adds its rows to the result. A row of a reference table
// is listed once, although several shards may find it.
void call_on_shards(const catalog::Definition& rollup, const core::Strings& function_and_arguments,
                    const pg::Rows& result);

// Raises an error if the rollup reads Citus tables, whose rows this function finds only on their own node.
void require_local_rows(const catalog::Definition& rollup, const char* function);

// What verify must add for a merged rollup: each part against its sources, and the copy against the parts.
void verify_parts(const catalog::Definition& rollup, const pg::Rows& result);

}  // namespace rollup::citus
