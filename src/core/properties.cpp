#include "core/properties.h"

namespace rollup::core {
namespace {

// Remembers the answers, since a subquery that is used twice at each of n levels is reached in 2^n ways.
using Answers = std::map<std::pair<NodeId, ColumnSet>, bool>;

struct Uniqueness {
    const Plan& plan;
    const ColumnSet& columns;
    Answers& answers;

    [[nodiscard]] bool holds_in(NodeId node, const ColumnSet& set) const {
        return std::visit(Uniqueness{plan, set, answers}, plan.nodes.at(node).op);
    }

    bool operator()(const Scan& scan) const {
        std::set<int> known;
        for (const auto& [column, attribute] : scan.attributes) {
            if (columns.contains(column)) known.insert(attribute);
        }
        return std::ranges::any_of(scan.unique_keys, [&](const std::vector<int>& key) {
            return std::ranges::all_of(key, [&](int attribute) { return known.contains(attribute); });
        });
    }

    bool operator()(const Unit&) const { return true; }

    bool operator()(const Filter& filter) const {
        if (filter.leaves_unique && std::ranges::includes(columns, with({}, *filter.leaves_unique))) return true;
        return holds_in(filter.input, columns);
    }

    bool operator()(const Join& join) const {
        if (!holds_in(join.left, columns)) return false;
        if (join.at_most_one || (join.kind != Join::inner && join.kind != Join::left_outer)) return true;
        return holds_in(join.right.node, columns);
    }

    bool operator()(const Map& map) const {
        ColumnSet below = columns;
        for (const Computed& computed : map.computed) add_if_copied(below, computed.column, computed.expression);
        return !map.returns_sets && holds_in(map.input, below);
    }

    bool operator()(const Union& all) const {
        if (all.branches.size() != 1) return false;
        ColumnSet below;
        for (const auto& [column, value] : all.branches[0].values) add_if_copied(below, column, value);
        const auto [answer, is_new] = answers.try_emplace({all.branches[0].input, below});
        if (is_new) answer->second = holds_in(all.branches[0].input, below);
        return answer->second;
    }

    template <typename Op>
    bool operator()(const Op& op) const {
        if constexpr (std::is_base_of_v<Extending, Op> || std::is_same_v<Op, Clock>) {
            return holds_in(op.input, columns);
        } else if constexpr (Stage<Op>) {
            const Layout layout = op.layout();
            return layout.unique && std::ranges::includes(columns, with({}, layout.key));
        }
        return false;
    }

    void add_if_copied(ColumnSet& below, ColumnId column, const Expr& value) const {
        if (columns.contains(column) && value.is_column()) below.insert(value.columns[0]);
    }
};

}  // namespace

bool is_unique(const Plan& plan, NodeId node, const ColumnSet& columns) {
    Answers answers;
    return Uniqueness{plan, columns, answers}.holds_in(node, columns);
}

std::optional<Columns> unique_subset(const Plan& plan, NodeId node, const Columns& columns) {
    ColumnSet set = with({}, columns);
    if (!is_unique(plan, node, set)) return std::nullopt;
    Columns result;
    for (const ColumnId column : Columns(columns.rbegin(), columns.rend())) {
        if (holds(result, column) || set.erase(column) == 0 || is_unique(plan, node, set)) continue;
        set.insert(column);
        result.insert(result.begin(), column);
    }
    return result;
}

std::set<int> joined_sources(const Plan& plan) {
    std::vector<bool> joined(plan.nodes.size());
    std::set<int> sources;
    for (NodeId id = plan.root; id >= 0; id--) {
        const Node& node = plan.nodes[id];
        if (node.consumers == 0) continue;
        // A join above a stage meets the stage's few rows, so the sources below that stage do not count as joined.
        const bool passes_on = std::holds_alternative<Join>(node.op) || (joined[id] && !plan.layout(id));
        for (const NodeId input : plan.inputs(id)) joined[input] = joined[input] || passes_on;
        if (const auto* scan = std::get_if<Scan>(&node.op); scan != nullptr && joined[id]) sources.insert(scan->source);
    }
    return sources;
}

double statement_size(const Plan& plan) {
    std::vector<double> sizes(plan.nodes.size());
    double largest = 0;
    for (NodeId id = 0; id <= plan.root; id++) {
        double size = 0;
        for (const NodeId input : plan.inputs(id)) size += sizes[input];
        largest = std::max(largest, size);
        sizes[id] = is_stage(plan.nodes[id].op) ? 1 : std::max(size, 1.0);
    }
    return largest;
}

std::optional<NodeId> top_aggregate(const Plan& plan) {
    NodeId node = plan.root;
    for (;; node = plan.inputs(node)[0]) {
        const Operator& op = plan.nodes[node].op;
        if (std::holds_alternative<Aggregate>(op)) return node;
        if (!std::holds_alternative<Filter>(op) && !std::holds_alternative<Map>(op)) return std::nullopt;
    }
}

Nodes plain_path(const Plan& plan, int source) {
    Nodes path;
    for (NodeId id = 0; id <= plan.root; id++) {
        const Operator& op = plan.nodes[id].op;
        if (plan.nodes[id].consumers == 0) continue;
        if (const auto* scan = std::get_if<Scan>(&op); scan != nullptr && scan->source == source) {
            if (!path.empty()) return {};
            path.push_back(id);
        } else if (!path.empty() && !is_stage(plan.nodes[path.back()].op) && holds(plan.inputs(id), path.back())) {
            const auto* join = std::get_if<Join>(&op);
            const bool is_plain = std::holds_alternative<Filter>(op) || std::holds_alternative<Map>(op) ||
                                  std::holds_alternative<Aggregate>(op) ||
                                  (join != nullptr && join->kind == Join::inner);
            if (!is_plain || plan.nodes[path.back()].consumers != 1) return {};
            path.push_back(id);
        }
    }
    return !path.empty() && is_stage(plan.nodes[path.back()].op) ? path : Nodes{};
}

std::map<ColumnId, int> attributes_of_keys(const Plan& plan, int source) {
    const Nodes path = plain_path(plan, source);
    if (path.empty() || path.back() != top_aggregate(plan)) return {};
    const auto& attributes = std::get<Scan>(plan.nodes[path.front()].op).attributes;
    std::map<ColumnId, int> found;
    for (const ColumnId key : std::get<Aggregate>(plan.nodes[path.back()].op).keys) {
        ColumnId column = key;
        for (const NodeId node : Nodes(path.rbegin(), path.rend())) {
            if (const auto* map = std::get_if<Map>(&plan.nodes[node].op)) column = map->original(column);
        }
        if (attributes.contains(column)) found[key] = attributes.at(column);
    }
    return found;
}

std::vector<std::pair<NodeId, ColumnId>> copied_from(const Plan& plan, NodeId node, ColumnId column) {
    std::vector<std::pair<NodeId, ColumnId>> found;
    const auto add = [&](NodeId input, ColumnId copied) {
        if (std::ranges::binary_search(plan.nodes[input].columns, copied)) found.emplace_back(input, copied);
    };
    std::visit(
        [&]<typename Op>(const Op& op) {
            if constexpr (std::is_same_v<Op, Filter> || std::is_same_v<Op, Lateral> || std::is_same_v<Op, Clock>) {
                add(op.input, column);
            } else if constexpr (std::is_same_v<Op, Map>) {
                add(op.input, op.original(column));
            } else if constexpr (std::is_same_v<Op, Union>) {
                for (const Union::Branch& branch : op.branches) {
                    const auto value = branch.values.find(column);
                    if (value != branch.values.end() && value->second.is_column())
                        add(branch.input, value->second.columns[0]);
                }
            } else if constexpr (std::is_same_v<Op, Join>) {
                add(op.left, column);
                if (op.kind == Join::inner) add(op.right.node, column);
            } else if constexpr (std::is_same_v<Op, Aggregate> ||
                                 (std::is_base_of_v<Extending, Op> && !std::is_same_v<Op, Memo>)) {
                if (holds(op.keys, column)) add(op.input, column);
            }
        },
        plan.nodes[node].op);
    // The same text may stand for a value of another type, as where one is relabelled.
    std::erase_if(found, [&](const auto& below) {
        return plan.type(below.second).sql != plan.type(column).sql ||
               plan.type(below.second).collation != plan.type(column).collation;
    });
    return found;
}

std::map<NodeId, ColumnId> stages_split_by(const Plan& plan, ColumnId column) {
    std::map<NodeId, ColumnId> stages;
    for (std::vector<std::pair<NodeId, ColumnId>> waiting{{plan.root, column}}; !waiting.empty();) {
        const auto [node, key] = waiting.back();
        waiting.pop_back();
        if (plan.nodes[node].consumers != 1) continue;
        const auto below = copied_from(plan, node, key);
        if (is_stage(plan.nodes[node].op) && !below.empty()) stages[node] = key;
        waiting.insert(waiting.end(), below.begin(), below.end());
    }
    return stages;
}

std::optional<ResultStage> result_stage(const Plan& plan) {
    ResultStage found{plan.root, plan.output};
    while (const auto* map = std::get_if<Map>(&plan.nodes[found.node].op)) {
        if (!std::ranges::all_of(map->computed, &Expr::is_column, &Computed::expression)) return std::nullopt;
        for (ColumnId& column : found.columns) column = map->original(column);
        found.node = map->input;
    }
    const auto* aggregate = std::get_if<Aggregate>(&plan.nodes[found.node].op);
    if (aggregate == nullptr || with({}, aggregate->layout().columns) != with({}, found.columns)) return std::nullopt;
    return found;
}

}  // namespace rollup::core
