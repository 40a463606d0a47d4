// What a rollup saves its readers, and what speaks against dropping it.
#pragma once

#include "advise/finding.h"
#include "catalog/meter.h"
#include "catalog/rollup.h"

namespace rollup::advise {

struct Worth {
    catalog::Usage usage;

    // What a full refresh would take today, going by the last ones. The query alone takes no longer.
    std::optional<core::Duration> query_time;

    // The planner's cost of reading NAME, over that of the query.
    double read_share = 0;

    // The reads that the stored rows served. Each is taken to stand for one run of the query, which errs in the
    // rollup's favour.
    [[nodiscard]] int64 reads() const { return usage.table_reads + usage.live.count + usage.rewritten.count; }
    [[nodiscard]] std::optional<core::Duration> saved() const;
};

Worth worth_of(const catalog::Rollup& rollup);

struct Ties {
    // It holds rows that its query may not give again.
    std::string irreplaceable;

    // An object that a drop would fail on or take along.
    std::string dependent;

    // Readers that a drop would leave without their table.
    std::string readers;

    // The most important of the three, as a clause that begins with "it". Empty if there is none.
    [[nodiscard]] const std::string& first() const {
        return !irreplaceable.empty() ? irreplaceable : !dependent.empty() ? dependent : readers;
    }
};

Ties ties_of(const catalog::Rollup& rollup, const catalog::Usage& usage);

// How long its policy lets changes wait. Nothing for 'manual' and 'lazy', which promise nothing.
std::optional<core::Duration> period_of(const catalog::Options& options);

}  // namespace rollup::advise
