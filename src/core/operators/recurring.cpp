#include "core/rounds.h"

namespace rollup::core {

Provided Recurring::provides() const {
    return {each(stored, [](const auto& entry) { return entry.first; })};
}

Strings Recurring::current(Evaluation& run, const Columns& out) const {
    return {select(each(out, [&](ColumnId column) { return as(name(stored.at(column)), name(column)); }),
                   run.start_of_step(*this) + " recurring")};
}

Changes Recurring::changes(Evaluation&, const Columns&) { return {}; }

Strings Recurring::structure() const { return {"recurring", name(level)}; }

NodeId Recurring::stage(const Plan& plan) const {
    const auto is_it = [&](const Node& node) {
        const Recursive* recursion = as_recursive(node.op);
        return recursion != nullptr && recursion->level == level;
    };
    return static_cast<NodeId>(std::ranges::find_if(plan.nodes, is_it) - plan.nodes.begin());
}

}  // namespace rollup::core
