// The rows past the bound are cut off by a Top below the window. The filter stays where it is, since the Top keeps
// spare rows. The window's other functions are still right for the remaining rows, unless they look ahead.
#include "analyze/translate/ranks.h"

#include "analyze/translate/lower.h"
#include "analyze/translate/top.h"
#include "core/properties.h"

namespace rollup::analyze {
namespace {

// For some columns of a node: the highest value in the rows that its readers want.
using Bounds = std::map<ColumnId, int64>;

std::optional<int64> whole_number(const Const* value) {
    if (value == nullptr || value->constisnull) return std::nullopt;
    if (value->consttype == INT2OID) return DatumGetInt16(value->constvalue);
    if (value->consttype == INT4OID) return DatumGetInt32(value->constvalue);
    return value->consttype == INT8OID ? std::optional(DatumGetInt64(value->constvalue)) : std::nullopt;
}

std::optional<int64> greatest_of(Node* values) {
    if (!columns_in(values).empty()) return std::nullopt;
    const auto* array = PG_AS(ArrayExpr, values);
    std::optional<int64> greatest;
    for (Node* value : array != nullptr ? pg::items<Node>(array->elements) : std::vector{values}) {
        const auto number = whole_number(folded(value));
        if (!number) return std::nullopt;
        greatest = std::max(greatest.value_or(*number), *number);
    }
    return greatest;
}

std::optional<int64> upper_bound(Node* condition, ColumnId column) {
    if (is_andclause(condition) || is_orclause(condition)) {
        auto bounds = core::each(pg::items<Node>(castNode(BoolExpr, condition)->args),
                                 [&](Node* term) { return upper_bound(term, column); });
        if (std::erase(bounds, std::nullopt) > 0 && (is_orclause(condition) || bounds.empty())) return std::nullopt;
        return is_orclause(condition) ? std::ranges::max(bounds) : std::ranges::min(bounds);
    }
    const auto* one = PG_AS(OpExpr, condition);
    const auto* any = PG_AS(ScalarArrayOpExpr, condition);
    if (one == nullptr && any == nullptr) return std::nullopt;
    const std::vector<Node*> sides = pg::items<Node>(one != nullptr ? one->args : any->args);
    const int strategy =
        pg::call(get_op_opfamily_strategy, one != nullptr ? one->opno : any->opno, Oid{INTEGER_BTREE_FAM_OID});
    if (strategy == 0 || (any != nullptr && !any->useOr)) return std::nullopt;
    const bool on_left = column_of(sides[0]) == column;
    const int test = on_left ? strategy : BTCommuteStrategyNumber(strategy);
    if ((!on_left && column_of(sides[1]) != column) || test > BTEqualStrategyNumber) return std::nullopt;
    const auto value = greatest_of(sides[on_left ? 1 : 0]);
    return value && *value > 0 && test == BTLessStrategyNumber ? *value - 1 : value;
}

// What a node's own condition adds to the bounds on its rows.
Bounds with_own_bounds(const Builder& builder, NodeId node, Bounds bounds) {
    if (!builder.conditions.contains(node) || !std::holds_alternative<core::Filter>(builder.plan.nodes[node].op))
        return bounds;
    for (const ColumnId column : columns_in(builder.conditions.at(node))) {
        if (builder.type(column) != INT8OID) continue;
        if (const auto bound = upper_bound(builder.conditions.at(node), column))
            bounds[column] = bounds.contains(column) ? std::min(bounds[column], *bound) : *bound;
    }
    return bounds;
}

// A node that is read twice has the bounds that both readers have, and the wider of each.
std::vector<std::optional<Bounds>> bounds_on_nodes(const Builder& builder, const core::Plan& pruned) {
    std::vector<std::optional<Bounds>> all(pruned.nodes.size());
    all[pruned.root].emplace();
    for (NodeId node = pruned.root; node >= 0; node--) {
        if (!all[node]) continue;
        const core::Nodes inputs = pruned.inputs(node);
        std::map<NodeId, Bounds> passed;
        for (const auto& [column, bound] : with_own_bounds(builder, node, *all[node])) {
            for (const auto& [input, copied] : core::copied_from(pruned, node, column)) {
                if (std::ranges::count(inputs, input) == 1) passed[input][copied] = bound;
            }
        }
        for (const NodeId input : inputs) {
            Bounds& known = all[input] ? *all[input] : all[input].emplace(passed[input]);
            std::erase_if(known, [&](const auto& entry) { return !passed[input].contains(entry.first); });
            for (auto& [column, bound] : known) bound = std::max(bound, passed[input].at(column));
        }
    }
    return all;
}

void cut_off(Builder& builder, NodeId node, const core::OrderedWindow& window, const Columns& read,
             const Bounds& bounds) {
    using Function = core::OrderedWindow::Function;
    const std::vector<Function>& functions = window.layers.at(0).functions;
    const auto rank =
        std::ranges::find_if(functions, [&](const Function& f) { return f.ranking && bounds.contains(f.column); });
    const auto looks_ahead = [](const Function& function) { return !function.ahead.is_none(); };
    if (rank == functions.end() || bounds.at(rank->column) > most_leading_rows ||
        std::ranges::any_of(functions, looks_ahead))
        return;
    const bool is_alone = std::ranges::all_of(functions, [&](const Function& f) {
        return f.column == rank->column || (core::holds(rank->states, f.column) && !core::holds(read, f.column));
    });
    // The window breaks ties in its own way, so it must be given all peers or none.
    const bool needs_peers = !is_alone && window.has_ties && rank->ranking == core::Ranking::row_number;
    const NodeId place = builder.plan.inputs(window.input).at(0);
    const auto [top, note] =
        first_ranks(builder, builder.plan.inputs(place).at(0), window.keys, window.order,
                    needs_peers ? core::Ranking::rank : rank->ranking.value(), bounds.at(rank->column));
    builder.plan.nodes[place].op = top;
    if (!is_alone) return builder.note(place, note);
    builder.plan.nodes[node].op = core::Map{window.input, {{rank->column, core::Expr::of(top.place)}}};
    builder.renote(node, note);
}

}  // namespace

void bound_ranks(Builder& builder, const core::Plan& pruned) {
    const std::vector<std::optional<Bounds>> bounds = bounds_on_nodes(builder, pruned);
    for (NodeId node = 0; node <= pruned.root; node++) {
        const auto* window = std::get_if<core::OrderedWindow>(&pruned.nodes[node].op);
        if (window != nullptr && bounds[node])
            cut_off(builder, node, *window, pruned.nodes[node].columns, *bounds[node]);
    }
}

}  // namespace rollup::analyze
