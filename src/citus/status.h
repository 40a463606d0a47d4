// What the nodes say of a rollup's shards. Each is asked by itself, so one that is down hides nothing of the others.
#pragma once

#include "catalog/pipeline.h"
#include "citus/cluster.h"

namespace rollup::citus {

struct ShardStatus {
    Placement place;
    std::string state;  // as in rollup.status, or "unreachable"
    std::optional<int64> pending_changes{};
    std::optional<core::Duration> lag{};
    std::string error{};
    int errors = 0;
    std::optional<TimestampTz> refreshed_at{};
    int64 stored_bytes = 0;
    int64 source_bytes = 0;

    [[nodiscard]] bool is_failing() const { return state == "failing" || state == "unreachable"; }
};

std::vector<ShardStatus> status_of_shards(const catalog::Definition& rollup);

// For rollup.wait: the members that have shards, each after those that it reads. Returns false at the deadline.
bool wait_for_shards(const catalog::Pipeline& pipeline, TimestampTz deadline);

}  // namespace rollup::citus
