#include "core/stage_indexes.h"

namespace rollup::core {
namespace {

// Whether the stage's own index leaves few rows besides those that are searched for.
bool is_served(const Layout& layout, const Columns& columns) {
    if (layout.order.empty()) return !layout.key.empty() && holds(columns, layout.key[0]);
    // One key of a window may have a long history of rows. With Layout::marks_long, the planner cannot use the index's
    // order to search among them.
    if (layout.key.empty()) return holds(columns, layout.order[0].column);
    return holds(columns, layout.key[0]) && std::ranges::includes(with({}, layout.key), with({}, columns));
}

// Follows the columns down, through copies, to the stages that they come from.
void search(Plan& plan, NodeId id, Columns columns) {
    Node& node = plan.nodes[id];
    std::erase_if(columns, [&](ColumnId column) { return !holds(node.columns, column); });
    if (columns.empty()) return;
    if (const auto* recurring = std::get_if<Recurring>(&node.op)) {
        id = recurring->stage(plan);
        for (ColumnId& column : columns) column = recurring->stored.at(column);
    }
    if (const auto layout = plan.layout(id)) {
        const bool served = is_served(*layout, columns);
        std::ranges::sort(columns);
        columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
        if (!served && !(layout->key.empty() && layout->unique) && !holds(plan.nodes[id].searched_by, columns))
            plan.nodes[id].searched_by.push_back(columns);
    } else if (const auto* all = std::get_if<Union>(&node.op)) {
        for (const Union::Branch& branch : all->branches) {
            Columns below;
            for (const ColumnId column : columns) {
                if (branch.values.at(column).is_column()) below.push_back(branch.values.at(column).columns[0]);
            }
            search(plan, branch.input, below);
        }
    } else {
        if (const auto* map = std::get_if<Map>(&node.op)) {
            for (ColumnId& column : columns) column = map->original(column);
        }
        for (const NodeId input : plan.inputs(id)) search(plan, input, columns);
    }
}

}  // namespace

void choose_stage_indexes(Plan& plan) {
    for (NodeId id = 0; id <= plan.root; id++) {
        if (plan.nodes[id].consumers == 0) continue;
        std::visit(
            [&](const auto& op) {
                if constexpr (requires { op.searches(); }) {
                    for (const auto& [node, columns] : op.searches()) search(plan, node, columns);
                }
            },
            plan.nodes[id].op);
    }
}

}  // namespace rollup::core
