// What stands between a rollup's stored rows and its query, under one snapshot.
#pragma once

#include "catalog/control.h"
#include "catalog/rollup.h"
#include "core/cost.h"
#include "log/pending.h"

namespace rollup::engine {

struct Backlog {
    std::optional<catalog::Control> control;
    log::Stretch stretch{};

    // If not empty, the changes do not tell the whole story, and this is why.
    std::string rebuild_reason;

    std::vector<int64> changes;  // for each source
    int64 batches = 0;           // that hold any, and markers
    int64 passed = 0;            // entries that hold only updates of other rollups' columns
    int64 bytes = 0;             // that both kinds take in the log
    // Copies of the batches, with their sources, unless they are too many to spare a second search.
    std::optional<std::vector<std::pair<int, std::vector<char>>>> held;
    std::optional<TimestampTz> oldest;

    [[nodiscard]] int64 total() const;
    [[nodiscard]] bool pending() const { return batches > 0 || !rebuild_reason.empty(); }
    // Whether the result can change with no write. Rows that no stage could take may hold a time such as 'today'.
    [[nodiscard]] bool moves_alone(const catalog::Definition& rollup) const {
        return rollup.moves_alone || (control && !control->stages_valid);
    }
    [[nodiscard]] core::Situation situation(const catalog::Definition& rollup) const;
};

// Without the plan, this misses what only the plan can tell, such as a replaced function. One batch is enough to know
// whether anything is pending. A backlog that was cut off at `most_batches` holds none.
Backlog read_backlog(const catalog::Definition& definition, Snapshot snapshot, int64 most_batches = PG_INT64_MAX);
Backlog read_backlog(const catalog::Rollup& rollup, Snapshot snapshot, int64 most_batches = PG_INT64_MAX);

// Why the stored rows must be built again although the log may hold no marker, or empty.
std::string why_outdated(const catalog::Rollup& rollup, const catalog::Control& control, Snapshot snapshot);

// The sizes that the cost model goes by.
core::Workload workload_of(const catalog::Rollup& rollup, const Backlog& backlog);

}  // namespace rollup::engine
