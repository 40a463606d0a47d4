#include "analyze/translate/ordered_windows.h"

#include "analyze/translate/ranks.h"
#include "core/properties.h"

namespace rollup::analyze {
namespace {

// An index takes this many columns of a key as they are, and as many again for an order.
constexpr size_t most_indexed_columns = 16;

core::OrderedWindow* ordered_window(core::Plan& plan, NodeId node) {
    return std::get_if<core::OrderedWindow>(&plan.nodes[node].op);
}

// What a node computes, if it gives one row for each row of its only input.
std::optional<std::vector<core::Computed>> row_by_row(const core::Operator& op) {
    if (const auto* map = std::get_if<core::Map>(&op); map != nullptr && !map->returns_sets) return map->computed;
    const auto* all = std::get_if<core::Union>(&op);
    if (all == nullptr || all->branches.size() != 1 || all->pads) return std::nullopt;
    std::vector<core::Computed> computed;
    for (const auto& [column, value] : all->branches[0].values) {
        if (value.sql != core::name(column)) computed.push_back({column, value});
    }
    return computed;
}

// A window over the results of another with the same partitions and order, as for sessions, becomes a layer of the
// lower one. The maps between them are copied into the layer, and also stay in place for the readers above.
void merge_downward(core::Plan& plan, const core::Plan& pruned, NodeId node) {
    const core::OrderedWindow upper = *ordered_window(plan, node);
    core::OrderedWindow::Layer layer = upper.layers.at(0);
    Columns keys = upper.keys;
    std::vector<core::SortKey> order = upper.order;
    core::Nodes between;
    NodeId below = upper.input;
    for (; pruned.nodes[below].consumers == 1; below = plan.inputs(below)[0]) {
        const auto computed = row_by_row(plan.nodes[below].op);
        if (!computed) break;
        const core::Map map{below, *computed};
        for (ColumnId& key : keys) key = map.original(key);
        for (core::SortKey& key : order) key.column = map.original(key.column);
        layer.maps.insert(layer.maps.begin(), *computed);
        between.push_back(below);
    }
    core::OrderedWindow* lower = ordered_window(plan, below);
    if (lower == nullptr || pruned.nodes[below].consumers != 1 || lower->order != order ||
        core::with({}, lower->keys) != core::with({}, keys) || lower->has_ties != upper.has_ties)
        return;
    for (const NodeId step : between) {
        auto* all = std::get_if<core::Union>(&plan.nodes[step].op);
        if (all == nullptr) continue;
        for (const auto& function : layer.functions)
            all->branches[0].values[function.column] = core::Expr::of(function.column);
    }
    lower->layers.push_back(std::move(layer));
    plan.nodes[node].op = core::Map{upper.input, {}};
}

// A value may turn out too long for the index, which then keeps only the key. So a window without keys gets a constant
// one.
void require_some_key(Builder& builder, core::OrderedWindow& window) {
    const auto may_be_long = [&](const core::SortKey& key) {
        return pg::call(get_typlen, builder.type(key.column)) < 0;
    };
    if (!window.keys.empty() || std::ranges::none_of(window.order, may_be_long)) return;
    window.keys = {builder.add_column(BOOLOID)};
    std::get<core::Map>(builder.plan.nodes[window.input].op).computed.push_back({window.keys[0], {"true"}});
}

}  // namespace

std::optional<std::vector<core::SortKey>> index_order(List* clauses, const Query* query, const Columns& keys) {
    std::vector<core::SortKey> order;
    core::ColumnSet seen = core::with({}, keys);
    for (SortGroupClause* clause : pg::items<SortGroupClause>(clauses)) {
        Node* value = pg::call(get_sortgroupclause_expr, clause, query->targetList);
        const TypeCacheEntry* type =
            pg::call(lookup_type_cache, pg::call(getBaseType, pg::type_of(value)), TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
        if (clause->sortop != type->lt_opr && clause->sortop != type->gt_opr) return std::nullopt;
        const ColumnId column = column_of(value).value();
        if (seen.insert(column).second) order.push_back({column, clause->sortop == type->gt_opr, clause->nulls_first});
    }
    if (order.empty() || std::max(order.size(), keys.size()) > most_indexed_columns) return std::nullopt;
    return order;
}

void add_ordered_window(Builder& builder, NodeId& rows, const Columns& keys, const std::vector<core::SortKey>& order,
                        const std::vector<WindowCall>& calls, const std::string& subject) {
    const bool has_ties =
        !core::is_unique(builder.plan, rows, core::with(core::with({}, keys), core::sorted_by(order).columns));
    const auto functions = ordered_functions(builder, calls, has_ties);
    const bool resumes = std::ranges::any_of(functions, [](const auto& function) { return !function.resumed.empty(); });
    rows = builder.plan.add(core::Map{rows, {}});  // may become a Top
    rows = builder.plan.add(core::Map{rows, {}});  // may come to give a key
    const auto is_long = keys.empty() ? std::nullopt : std::optional(builder.add_column(BOOLOID));
    rows = builder.plan.add(core::OrderedWindow{{rows, keys, {}}, order, has_ties, {{{}, functions}}, is_long});
    builder.note(
        rows, {subject, core::Strategy::recompute,
               std::string("its rows are stored in order, and those whose frames reach a change are computed again") +
                   (resumes ? ", going on from the stored row before them" : "")});
}

void settle_ordered_windows(Builder& builder) {
    core::Plan& plan = builder.plan;
    const auto each_window = [&](const std::function<void(NodeId)>& visit) {
        for (NodeId node = 0; node <= plan.root; node++) {
            if (ordered_window(plan, node) != nullptr) visit(node);
        }
    };
    const auto is_window = [](const core::Node& node) { return std::holds_alternative<core::OrderedWindow>(node.op); };
    if (std::ranges::none_of(plan.nodes, is_window)) return;
    core::Plan pruned = plan;
    pruned.prune();
    each_window([&](NodeId node) {
        if (pruned.nodes[node].consumers == 0 || !ordered_window(pruned, node)->kept.empty()) return;
        plan.nodes[node].op = core::Map{ordered_window(pruned, node)->input, {}};
        builder.renote(node, {"window", core::Strategy::delta, "nothing reads its functions, so it is left out"});
    });
    pruned = plan;
    pruned.prune();
    bound_ranks(builder, pruned);
    each_window([&](NodeId node) {
        if (pruned.nodes[node].consumers > 0) merge_downward(plan, pruned, node);
    });
    each_window([&](NodeId node) { require_some_key(builder, *ordered_window(plan, node)); });
}

}  // namespace rollup::analyze
