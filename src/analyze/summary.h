// What the first aggregate stage of a plan holds, in the terms of the sources. The planner rewrite matches against it.
#pragma once

#include "core/plan.h"
#include "pg/error.h"

namespace rollup::analyze {

class Builder;

// Trees are kept as the server's text for them. A Var's range table index is its source's index plus one.
struct Summary {
    struct Key {
        core::ColumnId column;
        std::string expression;
    };
    struct Measure {
        std::string call;
        core::Expr finish;    // over the stage's columns
        core::Strings parts;  // the part's name for each of those columns
    };
    // A stage that counts the copies of each value in each group, for a DISTINCT measure. It has the keys too.
    struct Counted {
        core::NodeId stage;
        std::vector<Key> values;
        std::string filter;  // the text of a null tree if there is none
        core::ColumnId rows;
    };

    core::NodeId stage = 0;
    std::vector<int> sources;  // joined by the conditions
    std::vector<std::string> conditions;
    std::vector<Key> keys;
    std::vector<Measure> measures;
    std::optional<core::ColumnId> rows;  // the part that counts a group's rows and nothing else
    std::vector<Counted> counted;
    std::map<core::ColumnId, std::string> inputs;  // what the parts are filled from
};

// Nothing unless the stage groups plain tables under inner joins, each table once. What the query does above the stage,
// such as HAVING or LIMIT, does not matter. The builder's plan must be complete.
std::optional<Summary> summarize(const Builder& builder, const Query* query);

}  // namespace rollup::analyze
