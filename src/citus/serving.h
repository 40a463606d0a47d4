// What a node does for each order.
#pragma once

#include "citus/messages.h"
#include "citus/shard.h"

namespace rollup::citus {

using Reply = std::function<void(const Message& row)>;

// Returns the shard's last word.
Message serve(const Shard& shard, const std::string& order, const core::Strings& arguments, const Reply& reply);

// The token of a part (merging.h). Equal tokens stand for the same rows, with the same tids. Empty before the part's
// first refresh.
std::string token_of(const catalog::Definition& part);

// The last word after "refresh".
enum RefreshField { at_method, at_reason, at_changes, at_rows_written, at_token_before, at_token_after };

}  // namespace rollup::citus
