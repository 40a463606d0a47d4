#include "analyze/translate/wanted_groups.h"

#include "analyze/translate/join.h"
#include "core/properties.h"

namespace rollup::analyze {
namespace {

using ColumnPair = std::pair<ColumnId, ColumnId>;

// The two columns, in either order, if the condition says that they are equal in the usual way of both.
std::vector<ColumnPair> equated_columns(Node* condition) {
    const auto* op = PG_AS(OpExpr, condition);
    if (op == nullptr || list_length(op->args) != 2) return {};
    Columns columns;
    for (Node* side : pg::items<Node>(op->args)) {
        const auto column = column_of(pg::without_relabel(side));
        const auto is_this = [&](Node* operand) { return operand == side; };
        if (!column || equated_key(condition, is_this, std::not_fn(is_this)) == nullptr) return {};
        columns.push_back(*column);
    }
    return {{columns[0], columns[1]}, {columns[1], columns[0]}};
}

// The filters and inner joins that each row of a node has passed.
void add_passed(const core::Plan& plan, NodeId id, core::Nodes& passed) {
    const core::Operator& op = plan.nodes[id].op;
    if (const auto* join = std::get_if<core::Join>(&op)) {
        add_passed(plan, join->left, passed);
        if (join->kind != core::Join::inner) return;
        add_passed(plan, join->right.node, passed);
        passed.push_back(id);
    } else if (const auto* filter = std::get_if<core::Filter>(&op)) {
        add_passed(plan, filter->input, passed);
        passed.push_back(id);
    } else if (const auto* map = std::get_if<core::Map>(&op)) {
        add_passed(plan, map->input, passed);
    }
}

// The filter right above the scan of a table of which `key` is a unique key.
std::optional<NodeId> filtered_by_key(const core::Plan& plan, const core::Nodes& passed, ColumnId key) {
    for (const NodeId id : passed) {
        const auto* filter = std::get_if<core::Filter>(&plan.nodes[id].op);
        if (filter != nullptr && std::holds_alternative<core::Scan>(plan.nodes[filter->input].op) &&
            core::is_unique(plan, filter->input, {key}))
            return id;
    }
    return std::nullopt;
}

// Restricts a subquery whose column `own` must equal the outer column `asked`. Returns whether it could.
bool restrict_to_keys(Scope& scope, const core::Nodes& passed, NodeId& inner, ColumnId own, ColumnId asked) {
    Builder& builder = scope.builder();
    const Builder::Origin table = builder.origin(own);
    for (const NodeId id : passed) {
        const auto conditions = builder.conditions.find(id);
        for (Node* condition : pg::conjuncts(conditions != builder.conditions.end() ? conditions->second : nullptr)) {
            for (const auto& [twin, key] : equated_columns(condition)) {
                const Builder::Origin& origin = builder.origin(twin);
                if (origin.relation != table.relation || origin.attribute != table.attribute ||
                    (asked != key && asked != twin))
                    continue;
                const auto filter = filtered_by_key(builder.plan, passed, key);
                if (!filter) continue;
                const Table keys = renumbered(builder, {*filter, {key}});
                inner = join(scope, core::Join::semi, inner, keys.node,
                             {{substituted(builder, condition, {twin, key}, {own, keys.columns[0]})}});
                return true;
            }
        }
    }
    return false;
}

}  // namespace

void keep_wanted_groups(Scope& scope, NodeId outer, NodeId& inner, const std::vector<Node*>& match) {
    const Builder& builder = scope.builder();
    if (builder.as_0_1) return;
    core::Nodes passed;
    add_passed(builder.plan, outer, passed);
    const core::ColumnSet provided = builder.plan.provides(inner);
    for (Node* condition : match) {
        for (const auto& [own, asked] : equated_columns(condition)) {
            if (provided.contains(own) && builder.origin(own).relation != InvalidOid &&
                restrict_to_keys(scope, passed, inner, own, asked))
                return;
        }
    }
}

}  // namespace rollup::analyze
