// A plan that reads rollups, with all that must be checked before it may run in place of the query's own.
#pragma once

#include "rewrite/use.h"

namespace rollup::rewrite {

struct Alternative {
    PlannedStmt* plan = nullptr;
    std::vector<Use> uses{};
    PlannedStmt* ragged = nullptr;  // the plan for an execution in which buckets fail; null if none can

    // The plan cache locks and checks only the relations of the query's own plan. These are the others, and the
    // indexes that they had.
    List* relations = NIL;
    List* indexes = NIL;
};

// Locks the relations and their indexes, and returns the indexes.
List* lock_with_indexes(const List* relations);

// Stores the alternatives in an extra range table entry that nothing reads. So they are copied and cached with the
// plan, which still runs as if they were not there. The plan also gets all their dependencies.
void hide_in(PlannedStmt* plan, std::vector<Alternative> alternatives);
bool has_alternatives(const PlannedStmt* plan);
std::vector<Alternative> alternatives_of(const PlannedStmt* plan);

// What it takes to check a rollup and to start on it, in the planner's units.
inline constexpr Cost cost_of_use = 50;

// Includes the surveys, but not reading the source's rows for buckets that fail.
Cost cost_of(const Alternative& alternative);

// The statement's own parameters, with room for those of the uses.
ParamListInfo parameters_for(const std::vector<Use>& uses, ParamListInfo own);

}  // namespace rollup::rewrite
