#include "core/evaluation.h"

namespace rollup::core {
namespace {

std::string beside(const Lateral& lateral, const std::string& rows, const Strings& list, bool fenced) {
    const std::string aliases = lateral.columns.empty() ? "" : " (" + commas(names(lateral.columns)) + ")";
    const std::string own = lateral.item.sql + " item" + aliases;
    const std::string item = "LATERAL " + (fenced ? nested(select({"*"}, own) + "\nOFFSET 0", "item") : own);
    const std::string join = lateral.outer_condition ? "\nLEFT JOIN " + item + " ON " + lateral.outer_condition->sql
                                                     : "\nCROSS JOIN " + item;
    return select(list, nested(rows, "input") + join);
}

}  // namespace

Provided Lateral::provides() const { return {columns, {input}}; }

ColumnSet Lateral::prune(const ColumnSet& needed) const {
    return with(with(needed, item.columns), outer_condition ? outer_condition->columns : Columns{});
}

Strings Lateral::current(Evaluation& run, const Columns& out) const {
    return each(run.branches(input),
                [&](const std::string& rows) { return beside(*this, rows, names(out), !run.fenced().empty()); });
}

Changes Lateral::changes(Evaluation& run, const Columns& out) const {
    const Changes& below = run.changes(input);
    return below ? Changes{beside(*this, below.query, signed_names(out), !run.fenced().empty())} : Changes{};
}

Strings Lateral::structure() const {
    return {"lateral", item.sql, listed(columns), outer_condition.value_or(Expr{}).sql};
}

}  // namespace rollup::core
