#include "core/evaluation.h"

namespace rollup::core {
namespace {

Strings branch_list(const Union::Branch& branch, const Columns& out) {
    return each(out, [&](ColumnId column) { return as(branch.values.at(column).sql, name(column)); });
}

}  // namespace

Nodes Union::inputs() const {
    return each(branches, [](const Branch& branch) { return branch.input; });
}

Provided Union::provides() const {
    if (pads) return {{}, inputs()};
    return {each(branches.at(0).values, [](const auto& entry) { return entry.first; })};
}

ColumnSet Union::prune(const ColumnSet& needed) {
    ColumnSet reads;
    for (Branch& branch : branches) {
        std::erase_if(branch.values, [&](const auto& entry) { return !needed.contains(entry.first); });
        for (const auto& [column, value] : branch.values) reads = with(std::move(reads), value.columns);
    }
    return reads;
}

Strings Union::current(Evaluation& run, const Columns& out) const {
    Strings terms;
    for (const Branch& branch : branches) {
        for (const std::string& rows : run.branches(branch.input)) {
            terms.push_back(select(branch_list(branch, out), nested(rows, "input")));
        }
    }
    return terms;
}

Changes Union::changes(Evaluation& run, const Columns& out) const {
    Strings terms;
    for (const Branch& branch : branches) {
        // Each branch is run in its own statement, so that the planner holds only one in memory at a time.
        if (branches.size() > 1 && run.plan().nodes[run.node()].bulky) run.stored_changes(branch.input);
        if (const Changes& below = run.changes(branch.input)) {
            terms.push_back(select(branch_list(branch, out) + Strings{column::sign}, nested(below.query, "input")));
        }
    }
    return {union_all(terms), false, branches.size() == 1 && run.changes(branches[0].input).net};
}

Strings Union::structure() const {
    const auto value = [](const auto& entry) { return as(entry.second.sql, name(entry.first)); };
    return Strings{"union"} + each(branches, [&](const Branch& one) { return commas(each(one.values, value)); });
}

}  // namespace rollup::core
