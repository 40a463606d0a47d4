// Why nothing has even tried to refresh a rollup.
#pragma once

#include "engine/backlog.h"

namespace rollup::worker {

// A line for rollup.status with the cause and the cure, or empty. `planned` may be null.
std::string obstacle_to(const catalog::Definition& rollup, const catalog::Rollup* planned,
                        const engine::Backlog& backlog);

}  // namespace rollup::worker
