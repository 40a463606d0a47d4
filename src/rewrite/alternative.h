// A plan that reads rollups, with all that must be checked before it may run in place of the query's own.
#pragma once

#include "analyze/facts/dependence.h"
#include "core/sql.h"
#include "pg/error.h"

namespace rollup::rewrite {

// Which of the reader's settings must be those of the rollup.
using analyze::Dependence;

// One level of the query that is answered from one rollup.
struct Use {
    Oid table = InvalidOid;
    int64 fingerprint = 0;
    int number = 0;           // tells it from the statement's other uses
    core::Columns columns{};  // of the stage, that are read
    Dependence dependence = Dependence::none;
    std::vector<List*> edges{};  // see ranges.h
};

struct Alternative {
    PlannedStmt* plan = nullptr;
    std::vector<Use> uses{};

    // The plan cache locks and checks only the relations of the query's own plan. These are the others, and the
    // indexes that they had.
    List* relations = NIL;
    List* indexes = NIL;
};

// Locks the relations and their indexes, and lists those.
List* lock_with_indexes(const List* relations);

// The alternatives travel in a last range table entry that nothing reads, so the plan is copied and cached with them,
// and runs as it is without them. The plan comes to depend on all that they do.
void hide_in(PlannedStmt* plan, std::vector<Alternative> alternatives);
bool has_alternatives(const PlannedStmt* plan);
std::vector<Alternative> alternatives_of(const PlannedStmt* plan);

// What it takes to check a rollup and to start on it, in the planner's units.
inline constexpr Cost cost_of_use = 50;

inline Cost cost_of(const Alternative& alternative) {
    return alternative.plan->planTree->total_cost + cost_of_use * static_cast<double>(alternative.uses.size());
}

}  // namespace rollup::rewrite
