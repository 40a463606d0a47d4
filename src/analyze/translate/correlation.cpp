// There are three ways, and the first that fits is taken:
//
//   keys        The subquery only compares outer values for equality in its WHERE. What it compares them with becomes a
//               key of its groups, windows and limits.
//   conditions  It neither groups nor limits, so its correlated conditions can be those of the join.
//   domain      Anything else. A stage keeps the distinct outer values, and the subquery runs for all of them at once.
#include "analyze/translate/correlation.h"

#include "analyze/translate/deparse.h"
#include "analyze/translate/domain.h"
#include "analyze/translate/lower.h"
#include "analyze/translate/query.h"

namespace rollup::analyze {
namespace {

bool is_outer(Node* tree) { return !columns_in(tree).empty(); }

bool is_inner(Node* tree) { return pg::contains(tree, is_own_var); }

// A query without the conditions in its WHERE that refer to outer columns.
struct Split {
    Query* rest = nullptr;  // null if it has other such references
    std::vector<Node*> conditions;
    std::vector<Node*> keys;  // the inner side of each, if all are equalities

    explicit Split(const Query* query) {
        Query* copy = pg::copy(query);
        std::vector<Node*> own;
        for (Node* condition : pg::conjuncts(copy->jointree->quals))
            (is_outer(condition) ? conditions : own).push_back(condition);
        copy->jointree->quals = make_and(own);
        if (is_outer(pg::node(copy)) || std::ranges::any_of(conditions, needs_lowering)) return;
        rest = copy;
        for (Node* condition : conditions) {
            keys.push_back(equated_key(
                condition, [](Node* side) { return is_inner(side) && !is_outer(side); },
                [](Node* side) { return !is_inner(side); }));
        }
        if (core::holds(keys, nullptr) || query->groupingSets != NIL) keys.clear();
    }

    [[nodiscard]] std::vector<Node*> match(const Builder& builder, const Columns& carried) const {
        std::vector<Node*> result;
        for (size_t i = 0; i < keys.size(); i++)
            result.push_back(with_operand(conditions[i], keys[i], builder.reference(carried[i])));
        return result;
    }
};

Correlated over_domain(Scope& scope, NodeId& outer_rows, Query* query) {
    const Domain domain(scope.builder(), outer_rows, columns_in(query));
    Link link{domain.table()};
    const Table table = translate(scope.builder(), castNode(Query, domain.redirected(query)), &scope, link);
    return {table, domain.match(link.carried), link.carried};
}

}  // namespace

Correlated decorrelate(Scope& scope, NodeId& outer_rows, Query* query, bool by_keys) {
    Builder& builder = scope.builder();
    if (!is_outer(pg::node(query))) return {translate(builder, query, &scope), {}, {}};
    const Split split(query);
    if (!split.keys.empty() && !is_total(query)) {
        Link link{.keys = core::each(split.keys, pg::without_relabel)};
        const Table table = translate(builder, split.rest, &scope, link);
        return {table, {split.match(builder, link.carried)}, link.carried};
    }
    if (split.rest != nullptr && is_plain(query) && !by_keys) {
        Link link{.conditions = split.conditions};
        const Table table = translate(builder, split.rest, &scope, link);
        return {table, {link.conditions}, {}};
    }
    return over_domain(scope, outer_rows, query);
}

std::optional<std::vector<Node*>> join_totals(Scope& scope, NodeId& outer_rows, Query* query) {
    const bool always_one_row = is_total(query) && query->havingQual == nullptr && !query->hasWindowFuncs &&
                                !query->hasTargetSRFs && query->limitCount == nullptr && query->limitOffset == nullptr;
    if (!always_one_row) return std::nullopt;
    const Split split(query);
    if (split.keys.empty()) return std::nullopt;
    Link link{.keys = core::each(split.keys, pg::without_relabel)};
    return translate_totals(scope.builder(), split.rest, &scope, link, outer_rows,
                            [&](const Columns& carried) { return split.match(scope.builder(), carried); });
}

Table join_lateral(Scope& scope, NodeId outer_rows, Query* query, const OuterCondition& outer) {
    Builder& builder = scope.builder();
    if (!outer && is_plain(query) && query->rtable == NIL && query->cteList == NIL &&
        query->jointree->quals == nullptr) {
        // The Vars of its subqueries count levels from this query, so it keeps a scope of its own.
        Scope inner(builder, query, &scope);
        const Columns columns = builder.compute(outer_rows, lower(inner, outer_rows, visible_targets(query)));
        return {outer_rows, columns};
    }
    if (!reads_tables(query)) return beside(builder, outer_rows, query, outer);
    if (const auto totals = join_totals(scope, outer_rows, query)) {
        Columns columns = builder.compute(outer_rows, *totals);
        // The subquery has its one row for every outer row, so a LEFT JOIN's condition can only set its columns to
        // NULL.
        Node* condition = outer ? lower(scope, outer_rows, outer(columns)) : nullptr;
        if (condition != nullptr && !pg::call(equal, condition, make_bool(true))) {
            columns = builder.compute(outer_rows, core::each(columns, [&](ColumnId column) {
                                          return make_case({{condition, builder.reference(column)}},
                                                           make_null_like(builder.reference(column)));
                                      }));
        }
        return {outer_rows, columns};
    }
    Correlated inner = decorrelate(scope, outer_rows, query, false);
    const Match match = outer ? inner.match.with(outer(inner.table.columns)) : inner.match;
    inner.table.node =
        join(scope, outer ? core::Join::left_outer : core::Join::inner, outer_rows, inner.table.node, match);
    return inner.table;
}

}  // namespace rollup::analyze
