// Runs generated SELECT statements under the active snapshot, with cached plans.
#pragma once

#include "pg/rows.h"

namespace rollup::pg {

struct Parameter {
    Oid type;
    Datum value;
    bool is_null;
};

enum class Planning {
    cached,    // one plan for each size class of the named rows that the statement reads
    once,      // planned for these very values
    parallel,  // the same, with parallel workers allowed
};

// Only statements of one scope share a cached plan. The same text may mean something else to another rollup, since the
// planner folds constants as its owner and under its settings.
inline Oid statement_scope = InvalidOid;

struct Select {
    std::string sql;
    Planning planning = Planning::cached;
    std::span<const Parameter> parameters{};
    std::function<void(Query*)> adjust{};  // changes the rewritten query; not for a cached plan
};

// A running statement. After an error the rollback frees it, so close() is for the normal path alone.
class Cursor {
public:
    Cursor(const Select& select, const Workspace& workspace);

    [[nodiscard]] TupleDesc descriptor() const { return query_->tupDesc; }

    // Appends up to `count` more rows, or all of them for 0. Returns how many there were.
    uint64 fetch(const Rows& into, uint64 count);

    // The next row, or null. Only for statements that call no function whose role or settings matter.
    TupleTableSlot* next();

    void close();

private:
    ResourceOwner owner_ = CurrentResourceOwner;
    CachedPlan* plan_ = nullptr;
    QueryDesc* query_ = nullptr;
};

// What the planner expects of a statement, which is not run.
struct Estimate {
    double rows;
    Cost cost;
};
Estimate estimate(const Select& select, const Workspace& workspace);

Rows run(const Select& select, Workspace& workspace);

}  // namespace rollup::pg
