// For each table that a backend writes, the rollups that want its changes. This spares the trigger any look-up.
#pragma once

#include "catalog/triggers.h"
#include "log/batch.h"

namespace rollup::capture {

struct Announced {
    Oid table;
    bool on_commit;
};

struct Target {
    std::vector<Announced> rollups;  // the one that captures, and all that read it
    Oid delta;
    int source;
    bool keeps_values;  // a rollup that is refreshed in full only needs to know that something changed
    bool from_wal;
    log::BatchColumns columns;
    mutable size_t last_batch = 0;  // where its open batch is likely to be
};

struct Targets {
    std::vector<Target> list{};
    int last_attribute = 0;
    Oid trigger = InvalidOid;  // that captures the rows
};

Target target_for(Relation table, const catalog::Reader& reader);

void announce(const Target& target);

// Valid until the next call.
const Targets& targets_of(Relation table);

}  // namespace rollup::capture
