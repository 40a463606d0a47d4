#include "analyze/translate/postponing.h"

#include "analyze/translate/join.h"
#include "core/properties.h"

namespace rollup::analyze {
namespace {

// [NOT] EXISTS, with a condition on inner and outer columns that is no equality.
bool counts_partners(Node* condition) {
    const auto* link = PG_AS(SubLink, is_notclause(condition) ? pg::node(get_notclausearg(condition)) : condition);
    if (link == nullptr || link->subLinkType != EXISTS_SUBLINK) return false;
    const auto has_outer = [](Node* tree) { return !columns_in(tree).empty(); };
    const auto has_inner = [](Node* tree) { return pg::contains(tree, is_own_var); };
    return std::ranges::any_of(pg::conjuncts(castNode(Query, link->subselect)->jointree->quals), [&](Node* term) {
        return has_outer(term) && has_inner(term) &&
               equated_key(term, std::not_fn(has_outer), std::not_fn(has_inner)) == nullptr;
    });
}

// Whether the conditions leave at most one of the piece's rows for each value of the known columns.
bool is_looked_up(const core::Plan& plan, NodeId piece, const core::ColumnSet& known,
                  const std::vector<Node*>& conditions) {
    const core::ColumnSet own = plan.provides(piece);
    const auto is_own = [&](Node* side) { return own.contains(column_of(pg::without_relabel(side)).value_or(-1)); };
    const auto is_known = [&](Node* side) { return std::ranges::includes(known, columns_in(side)); };
    core::ColumnSet keys;
    for (Node* condition : conditions) keys.merge(columns_in(equated_key(condition, is_own, is_known)));
    return core::is_unique(plan, piece, keys);
}

}  // namespace

bool waits_for_joins(const Builder& builder, Node* condition, const std::vector<NodeId>& pieces,
                     const std::vector<Node*>& conditions) {
    if (builder.as_0_1 || pieces.size() < 2 || !counts_partners(condition)) return false;
    const core::Plan& plan = builder.plan;
    const core::ColumnSet read = columns_in(condition);
    core::ColumnSet known;
    std::vector<NodeId> others;
    bool drops_rows = false;
    for (const NodeId piece : pieces) {
        core::ColumnSet own = plan.provides(piece);
        if (std::ranges::any_of(read, [&](ColumnId column) { return own.contains(column); })) {
            known.merge(own);
            continue;
        }
        others.push_back(piece);
        drops_rows = drops_rows || std::ranges::any_of(conditions, [&](Node* other) {
                         return std::ranges::includes(own, columns_in(other));
                     });
    }
    while (drops_rows && !others.empty()) {
        const auto next =
            std::ranges::find_if(others, [&](NodeId piece) { return is_looked_up(plan, piece, known, conditions); });
        if (next == others.end()) return false;
        known.merge(plan.provides(*next));
        others.erase(next);
    }
    return drops_rows;
}

}  // namespace rollup::analyze
