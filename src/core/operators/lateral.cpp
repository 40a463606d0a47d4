#include "core/evaluation.h"

namespace rollup::core {
namespace {

std::string beside(const Lateral& lateral, const std::string& rows, const Strings& list) {
    const std::string aliases = lateral.columns.empty() ? "" : " (" + commas(names(lateral.columns)) + ")";
    const std::string item = "LATERAL " + lateral.item.sql + " item" + aliases;
    const std::string join = lateral.outer_condition ? "\nLEFT JOIN " + item + " ON " + lateral.outer_condition->sql
                                                     : "\nCROSS JOIN " + item;
    return select(list, nested(rows, "input") + join);
}

}  // namespace

ColumnSet Lateral::provides(const Plan& plan) const { return with(plan.provides(input), columns); }

ColumnSet Lateral::prune(const ColumnSet& needed) const {
    return with(with(needed, item.columns), outer_condition ? outer_condition->columns : Columns{});
}

Strings Lateral::current(Evaluation& run, const Columns& out) const {
    return each(run.branches(input), [&](const std::string& rows) { return beside(*this, rows, names(out)); });
}

Changes Lateral::changes(Evaluation& run, const Columns& out) const {
    const Changes& below = run.changes(input);
    return below ? Changes{beside(*this, below.query, signed_names(out))} : Changes{};
}

}  // namespace rollup::core
