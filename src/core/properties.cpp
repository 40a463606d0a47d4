#include "core/properties.h"

namespace rollup::core {
namespace {

struct Uniqueness {
    const Plan& plan;
    const ColumnSet& columns;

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

    bool operator()(const Filter& filter) const { return is_unique(plan, filter.input, columns); }

    bool operator()(const Map& map) const {
        ColumnSet below = columns;
        for (const Computed& computed : map.computed) add_if_copied(below, computed.column, computed.expression);
        return !map.returns_sets && is_unique(plan, map.input, below);
    }

    bool operator()(const Union& all) const {
        if (all.branches.size() != 1) return false;
        ColumnSet below;
        for (const auto& [column, value] : all.branches[0].values) add_if_copied(below, column, value);
        return is_unique(plan, all.branches[0].input, below);
    }

    template <typename Op>
    bool operator()(const Op& op) const {
        if constexpr (Stage<Op>) {
            const Layout layout = op.layout();
            return layout.unique && std::ranges::includes(columns, with({}, layout.key));
        }
        return false;
    }

    void add_if_copied(ColumnSet& below, ColumnId column, const Expr& value) const {
        if (columns.contains(column) && value.columns.size() == 1 && value.sql == name(value.columns[0])) {
            below.insert(value.columns[0]);
        }
    }
};

}  // namespace

bool is_unique(const Plan& plan, NodeId node, const ColumnSet& columns) {
    return std::visit(Uniqueness{plan, columns}, plan.nodes.at(node).op);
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

std::optional<NodeId> top_aggregate(const Plan& plan) {
    NodeId node = plan.root;
    for (;; node = plan.inputs(node)[0]) {
        const Operator& op = plan.nodes[node].op;
        if (std::holds_alternative<Aggregate>(op)) return node;
        if (!std::holds_alternative<Filter>(op) && !std::holds_alternative<Map>(op)) return std::nullopt;
    }
}

}  // namespace rollup::core
