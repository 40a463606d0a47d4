// Rollups that read rollups. All of this comes from the definitions, and locks nothing.
#pragma once

#include "catalog/definition.h"
#include "core/graph.h"

namespace rollup::catalog {

using Follow = std::function<bool(const Definition& upstream)>;

// Whether the worker refreshes this rollup before one that reads it. It does unless this one is paused or manual.
bool follows_along(const Definition& upstream);

struct Pipeline {
    std::map<Oid, Definition> rollups;
    core::Reads reads;

    // Adds a rollup and, recursively, the rollups that it reads: those that `follow` accepts, or all without one.
    void add(const Definition& rollup, const Follow& follow = nullptr);

    // Each after all that it reads. Raises an error for a cycle.
    [[nodiscard]] std::vector<Oid> order() const;
};

Pipeline pipeline_of(const Definition& rollup, const Follow& follow = nullptr);

// The rollups that read a table, at any distance.
std::vector<Definition> downstream_of(Oid table);

}  // namespace rollup::catalog
