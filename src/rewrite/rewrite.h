// Answers aggregates over a source from a rollup's stored groups and pending changes.
//
// The planner plans the query as it is, and hides plans that read rollups inside that plan (alternative.h). Each
// execution then picks one, when its snapshot, parameters, settings and backlog are known. Whatever goes wrong up to
// that point, the query's own plan is left.
#pragma once

#include "pg/error.h"

namespace rollup::rewrite {

inline bool enabled = true;           // rollup.rewrite
inline bool rewrites_floats = false;  // rollup.rewrite_floats
inline bool explains = false;         // rollup.explain_rewrite
inline bool disregards_cost = false;  // rollup.force_rewrite

void define_settings();
void install_planner_hook();
void install_executor_hook();

// Whether a rollup could answer some aggregate of an analysed query, whatever the costs, settings and backlogs.
bool can_be_answered(const Query* query);

}  // namespace rollup::rewrite
