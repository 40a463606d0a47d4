// What the pending changes do to the groups of a stage: the stored rows that they replace, and the rows that they add.
#pragma once

#include "engine/backlog.h"
#include "pg/rows.h"
#include "rewrite/alternative.h"

namespace rollup::rewrite {

// The named rows by which a plan reads them.
std::string replaced_name(const Use& use, const Use::Stage& stage);
std::string pending_name(const Use& use, const Use::Stage& stage);
std::vector<pg::Column> replaced_columns();
std::vector<pg::Column> pending_columns(const catalog::Rollup& rollup, const Use::Stage& stage);

// Computes both sets of rows under the active snapshot, and publishes them. Without a backlog they are empty.
void publish_pending(const catalog::Rollup& rollup, const Use& use, const engine::Backlog* backlog,
                     pg::Workspace& workspace);

}  // namespace rollup::rewrite
