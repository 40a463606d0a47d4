// The coordinator gives an order to all shards of a rollup with one query on the stand-in. So Citus finds the shards,
// carries the answers, and commits what the nodes do along with the caller's transaction.
#pragma once

#include "citus/messages.h"

namespace rollup::citus {

struct Order {
    std::string name;  // see serving.cpp
    core::Strings arguments{};
    bool is_atomic = false;  // all nodes commit or none, and no shard moves until then
    bool as_caller = false;  // the answer depends on the user's rights
};

using Listener = std::function<void(int64 shard, const Message& row)>;

// Returns each shard's *last word*: the final row of its answer. The listener gets the rows before it, and runs as the
// owner.
std::map<int64, Message> send(const catalog::Definition& rollup, const Order& order,
                              const Listener& listener = nullptr);

std::vector<Oid> reference_tables_of(const catalog::Definition& rollup);

}  // namespace rollup::citus
