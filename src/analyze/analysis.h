// From a rollup's query to its plan.
#pragma once

#include "analyze/survey.h"
#include "core/plan.h"

namespace rollup::analyze {

// One line of rollup.explain.
struct Note {
    std::string part;
    core::Strategy strategy;
    std::string reason;
};

struct Analysis {
    Survey survey;
    std::optional<core::Plan> plan;  // nothing if every refresh is full
    std::string why_full;
    std::vector<Note> notes;

    // The output columns, counted from 0, that identify a row, if any do, and those that are group keys.
    std::optional<std::vector<int>> unique_key;
    std::vector<int> group_keys;

    // Differs between two analyses if rows that were stored under one may be wrong under the other.
    int64 fingerprint = 0;

    [[nodiscard]] core::Strategy strategy() const { return plan ? plan->strategy() : core::Strategy::full; }

    // Whether it keeps the results of volatile calls, which a full refresh would make again.
    [[nodiscard]] bool remembers() const { return plan && survey.calls_volatile; }

    // The attributes of a source whose changes matter.
    [[nodiscard]] std::set<int> attributes(int source) const;
};

// Locks what the query reads, and runs none of it.
Analysis analyze(const Query* query);

}  // namespace rollup::analyze
