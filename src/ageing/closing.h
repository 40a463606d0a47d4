// Seals or expires groups, and removes the rows that are then of no use.
#pragma once

#include "catalog/seals.h"
#include "pg/rows.h"

namespace rollup::ageing {

// Checks a user's predicate, takes the rollup's lock and brings it up to date.
catalog::Seal prepare_seal(Oid table, catalog::SealKind kind, const std::string& predicate);

// The caller holds the rollup's lock, and took the active snapshot after it.
void close_groups(Oid table, const catalog::Seal& seal);

// The patch that takes the groups for which a condition holds out of NAME.
pg::Rows removal_of(const catalog::Rollup& rollup, const std::string& condition, pg::Workspace& workspace);

// Warns if the source rows of groups that are sealed by these keys, counted from 0, also count in open rows.
void warn_of_shared_rows(const catalog::Rollup& rollup, const std::set<int>& keys);

// Runs `body` under the snapshot that a new statement would get. The running statement's snapshot was taken before the
// wait for the rollup's lock.
void with_latest_snapshot(const std::function<void()>& body);

}  // namespace rollup::ageing
