// Statements that Citus takes to the nodes.
#pragma once

#include "pg/spi.h"

namespace rollup::citus {

// What coordinator and nodes must agree on. Raise the number when an order or its answer changes.
inline constexpr const char* protocol = "0.2/1";

// Runs `body` as a superuser, which making objects in rollup_data and moving their shards require. From then on the
// transaction uses one connection to each node, since no other would see what it has made.
void change_cluster(const std::function<void()>& body);
bool has_changed_cluster();

// The role whose connections see all that this transaction has done on the nodes.
Oid sending_role();

// Takes these locks on every node, since a writer may connect to any. That way no writer holds some shards while it
// waits for others.
void lock_on_all_nodes(const std::vector<Oid>& tables, const char* mode);

// Raises an error that names a node which cannot keep rollups. Then gives the extension to those that lack it.
void prepare_nodes();

struct Placement {
    int64 shard;
    std::string host;
    int port;

    bool operator==(const Placement&) const = default;
};
std::vector<Placement> placements_of(Oid table);

}  // namespace rollup::citus
