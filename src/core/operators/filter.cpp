#include "core/evaluation.h"

namespace rollup::core {

Provided Filter::provides() const { return {{}, {input}}; }

ColumnSet Filter::prune(const ColumnSet& needed) const { return with(needed, condition.columns); }

Strings Filter::current(Evaluation& run, const Columns& out) const {
    return each(run.branches(input),
                [&](const std::string& rows) { return select(names(out), nested(rows, "input"), condition.sql); });
}

Changes Filter::changes(Evaluation& run, const Columns& out) const {
    const Changes& below = run.changes(input);
    if (!below) return {};
    return {select(signed_names(out), nested(below.query, "input"), condition.sql), false, below.net};
}

Strings Filter::structure() const { return {"filter", condition.sql}; }

}  // namespace rollup::core
