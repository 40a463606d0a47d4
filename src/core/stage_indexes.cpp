#include "core/stage_indexes.h"

namespace rollup::core {
namespace {

// Follows the columns down, through copies, to the stages that they come from.
void search(Plan& plan, NodeId id, Columns columns) {
    Node& node = plan.nodes[id];
    std::erase_if(columns, [&](ColumnId column) { return !holds(node.columns, column); });
    if (columns.empty()) return;
    if (const auto layout = plan.layout(id)) {
        const bool served = !layout->key.empty() && holds(columns, layout->key[0]);
        std::ranges::sort(columns);
        columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
        if (!served && !(layout->key.empty() && layout->unique) && !holds(node.searched_by, columns))
            node.searched_by.push_back(columns);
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

Columns reread_by(Columns keys, const std::vector<Bucket>& buckets) {
    for (const Bucket& bucket : buckets) keys.push_back(bucket.column);
    return keys;
}

}  // namespace

void choose_stage_indexes(Plan& plan) {
    for (NodeId id = 0; id <= plan.root; id++) {
        if (plan.nodes[id].consumers == 0) continue;
        std::visit(
            [&]<typename Op>(const Op& op) {
                if constexpr (std::is_same_v<Op, Join>) {
                    for (const NodeId input : op.inputs()) search(plan, input, op.searched);
                } else if constexpr (std::is_same_v<Op, Clock>) {
                    search(plan, op.input, op.crossing.columns);
                } else if constexpr (std::is_same_v<Op, Window> || std::is_same_v<Op, Top>) {
                    search(plan, op.input, reread_by(op.keys, op.buckets));
                } else if constexpr (std::is_same_v<Op, Aggregate>) {
                    if (std::ranges::any_of(op.parts, &Part::holistic))
                        search(plan, op.input, reread_by(op.keys, op.buckets));
                }
            },
            plan.nodes[id].op);
    }
}

}  // namespace rollup::core
