// A unique index speaks for the latest rows only. Above READ COMMITTED a snapshot still shows a row that another
// transaction has deleted, and beside it a row with the same key: one that this transaction has inserted since, or one
// from before the index was made.
#pragma once

#include "catalog/rollup.h"

namespace rollup::engine {

// Whether the plan may rely on a key that is not unique under the snapshot. It errs towards yes.
bool may_see_key_twice(const catalog::Rollup& rollup, Snapshot snapshot);

}  // namespace rollup::engine
