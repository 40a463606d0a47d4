// Whether a rollup can answer one execution, and what its backlog costs.
#pragma once

#include "engine/backlog.h"
#include "rewrite/use.h"

namespace rollup::rewrite {

struct Reading {
    std::shared_ptr<const catalog::Rollup> rollup;
    engine::Backlog backlog;
};

// Throws a Refusal unless the stored groups and the backlog are still what the plan assumed.
Reading begin_reading(const Use& use, const QueryDesc* query);

Cost cost_of_pending(const Reading& reading);

// How many rows the largest source has.
double source_rows(const catalog::Rollup& rollup);

}  // namespace rollup::rewrite
