// The objects that tell every node of a rollup, and their names. Citus takes them to each node, present and future.
#pragma once

#include "catalog/definition.h"

namespace rollup::citus {

// For the rollup with the prefix r7_, they are r7d_charter and so on.
inline constexpr const char* charter_suffix =
    // A view with the options, and the query that each shard keeps.
    "charter";
inline constexpr const char* stand_in_suffix = "shards";  // an empty table, co-located with the sources
inline constexpr const char* mirror_suffix = "seals";     // a reference table with a copy of the seals

std::string shared_sql(const std::string& prefix, const char* suffix);
Oid find_shared(const std::string& prefix, const char* suffix);

// What a node keeps of it for shard 102008 has the prefix r7s102008_.
std::string shard_prefix(const std::string& prefix, int64 shard);
std::string parent_prefix(const std::string& of_shard);

// The stand-in's first column, which only an order reads. `_key` follows if the rollup is merged, and then the part's
// columns.
inline constexpr const char* shard_column = "_shard";

struct StandInShard {
    std::string prefix;
    int64 id;
};
std::optional<StandInShard> as_stand_in_shard(Oid relation);
Oid find_stand_in_shard(const StandInShard& shard);
std::vector<StandInShard> stand_in_shards_here();

// Whether the rollup was restored from a dump, in which its distributed tables are ordinary ones.
bool is_restored(const catalog::Definition& rollup);

// The prefixes of the rollups that have this shared object here.
std::vector<std::string> prefixes_with(const char* suffix);

struct Charter {
    catalog::Definition rollup;  // without sources. Only a sharded one has its table and its live view
    Query* part;
};
std::optional<Charter> read_charter(const std::string& prefix);
std::vector<Charter> all_charters();

std::string charter_sql(const catalog::Definition& rollup, const std::string& part);

// The condition of every query on the stand-in. It is always true, but raises an error on a node that would not replace
// the stand-in's shards (stand_in.h). With `references` it also names the reference tables, so that Citus uses the
// connections that wrote them.
std::string gate_sql(const std::string& prefix, const std::vector<Oid>& references);

}  // namespace rollup::citus
