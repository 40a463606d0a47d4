#pragma once

#include <array>
#include <string_view>

#include "bench/figures.h"
#include "bench/lab.h"

namespace rollup::test::bench {

// README.md in this folder says what each one measures. All throw if a result is wrong or was not kept incrementally.
Figures small_writes(Lab& lab);
Figures ten_rollups(Lab& lab);
Figures fifty_rollups(Lab& lab);
Figures bulk_write(Lab& lab);
Figures copy_write(Lab& lab);
Figures routed_write(Lab& lab);
Figures append_additive(Lab& lab);
Figures append_join(Lab& lab);
Figures update_additive(Lab& lab);
Figures update_non_additive(Lab& lab);
Figures freshness(Lab& lab);
Figures live_read(Lab& lab);
Figures rewritten_read(Lab& lab);
Figures ragged_read(Lab& lab);
Figures full_build(Lab& lab);
Figures large_backlog(Lab& lab);
Figures dimension_change(Lab& lab);
Figures planner_hook(Lab& lab);
Figures capture(Lab& lab);
Figures tpch(Lab& lab);
Figures citus(Lab& lab);
Figures scaling(Lab& lab);
Figures steady_state(Lab& lab);
Figures cost_model(Lab& lab);

struct Measure {
    std::string_view name;
    Figures (*run)(Lab&);
    bool by_default = true;
};

inline constexpr std::array measures{
    Measure{"small_writes", small_writes},
    Measure{"ten_rollups", ten_rollups},
    Measure{"fifty_rollups", fifty_rollups},
    Measure{"bulk_write", bulk_write},
    Measure{"copy_write", copy_write},
    Measure{"routed_write", routed_write},
    Measure{"append_additive", append_additive},
    Measure{"append_join", append_join},
    Measure{"update_additive", update_additive},
    Measure{"update_non_additive", update_non_additive},
    Measure{"freshness", freshness},
    Measure{"live_read", live_read},
    Measure{"rewritten_read", rewritten_read},
    Measure{"ragged_read", ragged_read},
    Measure{"full_build", full_build},
    Measure{"dimension_change", dimension_change},
    Measure{"planner_hook", planner_hook},
    Measure{"capture", capture},
    Measure{"tpch", tpch},
    Measure{"citus", citus},
    Measure{"large_backlog", large_backlog, false},
    Measure{"scaling", scaling, false},
    Measure{"steady_state", steady_state, false},
    Measure{"cost_model", cost_model, false},
};

}  // namespace rollup::test::bench
