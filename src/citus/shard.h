// One shard of a rollup, on the node that has it. The node keeps it as an ordinary rollup of the sources' shards.
#pragma once

#include "citus/charter.h"

namespace rollup::citus {

class Shard {
public:
    // Raises an error unless this node has the shard and its charter.
    explicit Shard(StandInShard name);

    [[nodiscard]] int64 id() const { return name_.id; }
    [[nodiscard]] const catalog::Definition& whole() const { return charter_.rollup; }
    [[nodiscard]] bool is_part() const { return whole().spread == catalog::Spread::merged; }

    // The node's rollup for this shard. Nothing if the shard has just moved here, or if the rollup's query or owner has
    // changed since.
    [[nodiscard]] std::optional<catalog::Definition> kept() const;

    // Makes the node's rollup if there is none. Its first refresh rebuilds all rows that are not sealed.
    catalog::Definition adopt() const;  // NOLINT(modernize-use-nodiscard)
    void follow_options() const;
    void release() const;

    // local() gives this node's shard of a co-located or reference table. shell_of() gives the Citus table for a
    // source's shard.
    [[nodiscard]] Oid local(Oid table) const;
    [[nodiscard]] Oid shell_of(Oid shard) const;

    // The query over this node's shards. Call it as the owner.
    [[nodiscard]] Query* query() const;

    // The shards of the rollups that it reads.
    [[nodiscard]] std::vector<Shard> upstream() const;

private:
    [[nodiscard]] std::pair<int64, Oid> find_local(Oid table) const;
    [[nodiscard]] std::vector<Oid> sources() const;
    [[nodiscard]] catalog::Options options() const;
    void take_seals(Oid table) const;

    StandInShard name_;
    Charter charter_;
};

// The shards that Citus's metadata places on this node. One that has moved away may linger, and is not among them.
std::vector<StandInShard> shards_placed_here(const std::vector<StandInShard>& candidates);

// In a worker, outside a transaction. Returns whether this node keeps all of its shards now.
bool adopt_new_shards();

}  // namespace rollup::citus
