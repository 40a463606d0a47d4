// For each table that a backend writes, the streams that want its changes. This spares the trigger any look-up.
#pragma once

#include "board/announce.h"
#include "catalog/triggers.h"
#include "log/batch.h"
#include "log/stream.h"

namespace rollup::capture {

struct Target {
    log::Stream stream;
    int source = 0;  // for a delta table of version 0.1
    bool from_wal = false;
    bool has_incremental_reader = false;
    log::BatchColumns columns{};  // all that its readers need
    std::shared_ptr<const board::Audience> audience{};
    mutable size_t last_batch = 0;  // where its open batch is likely to be
};

struct Targets {
    std::vector<Target> list{};
    int last_attribute = 0;
    Oid trigger = InvalidOid;     // that captures the rows
    std::vector<int> varlenas{};  // the attributes of variable length whose values the trigger keeps
};

// One for each of the readers' streams.
std::vector<Target> targets_for(Relation table, const std::vector<catalog::Reader>& readers);

// Valid until the next call.
const Targets& targets_of(Relation table);

}  // namespace rollup::capture
