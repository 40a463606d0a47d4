// TRUNCATE and the DDL of partitions ignore snapshots. An older snapshot reads the tables as they are now, but does not
// see the batches that tell of the change, so what it works out from both is wrong.
#pragma once

#include "catalog/rollup.h"

namespace rollup::engine {

// Whether any source has partitions or children, or could get partitions.
bool has_families(const catalog::Definition& rollup);

// Whether the snapshot sees all such DDL on the sources and on the rollup's own tables. Attaching waits for no reader,
// so ask after reading them.
bool sees_unversioned_ddl(const catalog::Rollup& rollup, Snapshot snapshot);

// Whether the tables that this backend takes for the sources' members are those that the snapshot shows.
bool has_members_of(const catalog::Rollup& rollup, Snapshot snapshot);

}  // namespace rollup::engine
