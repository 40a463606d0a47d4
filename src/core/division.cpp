#include "core/division.h"

#include "core/properties.h"

namespace rollup::core {

std::map<NodeId, KeyColumns> stages_divided_by(const Plan& plan, const Columns& keys) {
    std::map<NodeId, KeyColumns> stages;
    for (size_t key = 0; key < keys.size(); key++) {
        for (std::vector<std::pair<NodeId, ColumnId>> waiting{{plan.root, keys[key]}}; !waiting.empty();) {
            const auto [node, column] = waiting.back();
            waiting.pop_back();
            // Another reader may need all of its rows.
            if (plan.nodes[node].consumers != 1) continue;
            const Operator& op = plan.nodes[node].op;
            auto below = copied_from(plan, node, column);
            if (const auto* memo = std::get_if<Memo>(&op); memo != nullptr && holds(memo->passed, column))
                below = {{memo->input, column}};
            waiting.insert(waiting.end(), below.begin(), below.end());
            if (!is_stage(op) || below.empty()) continue;
            const auto* aggregate = std::get_if<Aggregate>(&op);
            Nodes tables = aggregate != nullptr ? aggregate->annexes() : Nodes{};
            tables.push_back(node);
            for (const NodeId table : tables) stages.try_emplace(table, keys.size()).first->second[key] = column;
        }
    }
    return stages;
}

}  // namespace rollup::core
