// The incremental way: from the pending changes to a patch for NAME.
#pragma once

#include "engine/backlog.h"
#include "engine/server_machine.h"
#include "engine/sieve.h"

namespace rollup::engine {

// What a refresh of a source that is a rollup would do to it.
struct UpstreamPatch {
    int source;
    const catalog::StoredTable* table;
    pg::Rows patch;
};

// The groups or partitions that a reader wants. Changes to others may be left out.
struct OnlyGroups {
    std::map<core::NodeId, std::string> conditions{};  // on the keys of some stages; none for all
    std::span<const pg::Parameter> values{};
    std::vector<KeyTest> tests{};  // some terms of the top aggregate's condition
};

struct Advance {
    const catalog::Rollup& rollup;
    const Backlog& backlog;
    pg::Workspace& workspace;
    Effect effect;
    std::vector<pg::Parameter> parameters;
    OnlyGroups only_groups{};
    std::vector<UpstreamPatch> upstream{};
    std::optional<core::NodeId> last_stage{};  // an overlay stops there, and gives that stage's patch
};

struct Advanced {
    pg::Rows patch{};
    bool recomputed = false;
    int64 rows_written = 0;
    std::string failure{};  // if not empty, nothing was done, and only the whole query can help
    int sqlstate = 0;       // of that failure
};

// Works under the active snapshot, inside as_owner(). With Effect::write it also applies the patch.
Advanced advance(const Advance& request);

// Whether an error may come from a row that the query itself would never see.
bool may_be_spurious(const pg::Error& error, const catalog::Rollup& rollup);

}  // namespace rollup::engine
