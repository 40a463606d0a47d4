#include "core/plan.h"

namespace rollup::core {

const char* to_string(Strategy strategy) {
    return std::array{"delta", "recompute", "full"}.at(static_cast<size_t>(strategy));
}

ColumnSet with(ColumnSet set, const Columns& more) {
    set.insert(more.begin(), more.end());
    return set;
}

std::vector<int> positions(const Columns& list, const Columns& columns) {
    std::vector<int> result;
    for (const ColumnId column : columns) {
        const auto found = std::ranges::find(list, column);
        if (found != list.end()) result.push_back(static_cast<int>(found - list.begin()));
    }
    return result;
}

std::string null_safe_equal(const Plan& plan, const Columns& left, std::string_view left_prefix, const Columns& right,
                            std::string_view right_prefix) {
    const Strings a = names(left, left_prefix);
    const Strings b = names(right, right_prefix);
    Strings terms;
    for (size_t i = 0; i < a.size(); i++) {
        const std::string equal = fmt::format("{} {} {}", a[i], plan.type(left[i]).equals, b[i]);
        if (plan.columns[left[i]].not_null) {
            terms.push_back(equal);
        } else {
            terms.push_back(fmt::format("rollup.hash({}) = rollup.hash({})", a[i], b[i]));
            terms.push_back(fmt::format("{} OR ({} IS NOT DISTINCT FROM NULL AND {} IS NOT DISTINCT FROM NULL)", equal,
                                        a[i], b[i]));
        }
    }
    return all_of(terms);
}

ColumnId Plan::add(Column column) {
    columns.push_back(std::move(column));
    return static_cast<ColumnId>(columns.size()) - 1;
}

NodeId Plan::add(Operator op) {
    nodes.push_back({std::move(op)});
    return static_cast<NodeId>(nodes.size()) - 1;
}

std::string Plan::null(ColumnId column) const { return "NULL::" + type(column).sql; }

Nodes Plan::inputs(NodeId node) const {
    return std::visit([](const auto& op) { return op.inputs(); }, nodes.at(node).op);
}

bool Plan::reaches(NodeId node, const Test& is_wanted, const Test& stops) const {
    for (std::set<NodeId> waiting{node}; !waiting.empty();) {
        const NodeId next = waiting.extract(*waiting.rbegin()).value();
        if (is_wanted(nodes.at(next).op)) return true;
        if (!stops(nodes.at(next).op)) std::ranges::copy(inputs(next), std::inserter(waiting, waiting.end()));
    }
    return false;
}

ColumnSet Plan::provides(NodeId node) const {
    ColumnSet result;
    // From the last node back, so that one which is reached in many ways is visited once.
    for (std::set<NodeId> waiting{node}; !waiting.empty();) {
        const NodeId next = waiting.extract(*waiting.rbegin()).value();
        const Provided provided = std::visit([](const auto& op) { return op.provides(); }, nodes.at(next).op);
        result.insert(provided.own.begin(), provided.own.end());
        waiting.insert(provided.passed_on.begin(), provided.passed_on.end());
    }
    return result;
}

std::optional<Layout> Plan::layout(NodeId node) const {
    return std::visit(
        []<typename Op>(const Op& op) -> std::optional<Layout> {
            if constexpr (Stage<Op>) return op.layout();
            return std::nullopt;
        },
        nodes.at(node).op);
}

void Plan::spell_out_padding() {
    for (NodeId id = 0; id < std::ssize(nodes); id++) {
        auto* all = std::get_if<Union>(&nodes[id].op);
        if (all == nullptr || !all->pads) continue;
        const ColumnSet wanted = provides(id);
        for (Union::Branch& branch : all->branches) {
            const ColumnSet own = provides(branch.input);
            for (const ColumnId column : wanted)
                branch.values[column] = own.contains(column) ? Expr::of(column) : Expr{null(column)};
        }
        all->pads = false;
    }
}

void Plan::prune() {
    spell_out_padding();
    std::vector<ColumnSet> needed(nodes.size());
    needed[root] = with({}, output);
    nodes[root].consumers = 1;
    for (NodeId id = root; id >= 0; id--) {
        Node& node = nodes[id];
        if (node.consumers == 0) continue;
        node.columns.assign(needed[id].begin(), needed[id].end());
        const ColumnSet reads = std::visit([&](auto& op) { return op.prune(needed[id]); }, node.op);
        for (const NodeId input : inputs(id)) {
            nodes[input].consumers++;
            std::ranges::set_intersection(reads, provides(input), std::inserter(needed[input], needed[input].end()));
        }
    }
}

Nodes Plan::stages() const {
    Nodes result;
    for (NodeId id = 0; id < static_cast<NodeId>(nodes.size()); id++) {
        if (nodes[id].consumers > 0 && layout(id)) result.push_back(id);
    }
    return result;
}

Strategy Plan::strategy() const {
    const auto recomputes = [&](NodeId stage) {
        return std::visit(
            []<typename Op>(const Op& op) {
                if constexpr (Stage<Op>) return op.recomputes();
                return false;
            },
            nodes[stage].op);
    };
    return std::ranges::any_of(stages(), recomputes) ? Strategy::recompute : Strategy::delta;
}

std::set<int> Plan::attributes(int source) const {
    std::set<int> result;
    for (const Node& node : nodes) {
        const auto* scan = std::get_if<Scan>(&node.op);
        if (scan == nullptr || node.consumers == 0 || scan->source != source) continue;
        for (const ColumnId column : node.columns) result.insert(scan->attributes.at(column));
    }
    return result;
}

}  // namespace rollup::core
