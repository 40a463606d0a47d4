#include "core/evaluation.h"

namespace rollup::core {

Nodes Rerun::inputs() const {
    Nodes all = watched;
    all.push_back(input);
    return all;
}

Provided Rerun::provides() const {
    const ColumnSet all = with(with({}, keys), columns);
    return {{all.begin(), all.end()}};
}

ColumnSet Rerun::prune(const ColumnSet& needed) {
    std::ranges::copy_if(columns, std::back_inserter(kept), [&](ColumnId column) { return needed.contains(column); });
    return with(with({}, keys), watched_columns);
}

Layout Rerun::layout() const {
    Columns stored = keys;
    std::ranges::copy(kept, std::back_inserter(stored));
    return {stored, keys, one_row};
}

std::string Rerun::fill(Evaluation& run) const {
    const std::string aliases = columns.empty() ? "" : " (" + commas(names(columns)) + ")";
    const std::string beside = keys.empty() ? "" : nested(run.current(input), "input") + "\nCROSS JOIN LATERAL ";
    return select(names(layout().columns), beside + item.sql + " item" + aliases, condition.sql);
}

std::optional<NamedRows> Rerun::patch(Evaluation& run, NodeId self) const {
    return patch_to_hold(run, self, fill(run));
}

Strings Rerun::structure() const {
    return {"rerun", item.sql, condition.sql, views, listed(layout().columns), always ? "always" : ""};
}

}  // namespace rollup::core
