// The coordinator's copy of the parts of a merged rollup, which is that rollup's source.
//
// Each row of the copy has its shard, and its tid there. Each shard has a *token* for the state of its part, and the
// coordinator stores the one that the copy stands for. A shard that refreshes sends the rows that it has touched, with
// its tokens before and after. If the first is not the stored one, something was lost on the way: one side committed
// and the other did not, or the shard has moved. The shard then sends all its rows. So no two commits need to agree.
#pragma once

#include "citus/orders.h"

namespace rollup::citus {

// Makes the tables, and returns the copy.
Oid make_copy(const catalog::Definition& rollup, const catalog::ColumnSpecs& part_columns);

// Under the active snapshot, by shard.
std::map<int64, std::string> stored_tokens(const catalog::Definition& rollup);

// Sends the order "refresh", and applies the rows that come back. Returns each shard's last word (orders.h).
std::map<int64, Message> refresh_copy(const catalog::Definition& rollup, const Order& refresh);

// The shards whose part is not what the copy has, although the tokens agree.
std::vector<int64> wrongly_copied(const catalog::Definition& rollup);

inline constexpr const char* tokens_suffix = "tokens";

}  // namespace rollup::citus
