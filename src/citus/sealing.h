// The seals of a sharded rollup. The coordinator has them as any rollup does, and so has each shard. A reference table
// holds a third copy, from which a shard that has moved gets its own again.
#pragma once

#include "catalog/seals.h"

namespace rollup::citus {

// As their namesakes in src/ageing.
void close_groups(const catalog::Definition& rollup, const catalog::Seal& seal);
void open_groups(Oid table, const std::string& predicate, const std::string& condition, bool force);
Oid reader_in_the_way(const catalog::Definition& rollup, const std::string& condition);

// Makes the reference table equal to the coordinator's.
void mirror_seals(const catalog::Definition& rollup);

}  // namespace rollup::citus
