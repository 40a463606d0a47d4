#include "analyze/translate/lateral.h"

#include "analyze/facts/purity.h"
#include "analyze/translate/lower.h"
#include "analyze/translate/moving.h"
#include "analyze/translate/query.h"
#include "pg/compat.h"
#include "pg/queries.h"

namespace rollup::analyze {
namespace {

Table add_lateral(Builder& builder, NodeId rows, core::Expr item, const Columns& columns, const OuterCondition& outer) {
    const bool moves = std::ranges::any_of(
        builder.moving_values, [&](const auto& value) { return core::holds(item.columns, value.second.second); });
    core::Lateral lateral{rows, std::move(item), columns};
    if (outer) {
        Node* condition = store_moving_values(builder, lateral.input, outer(columns));
        if (needs_lowering(condition))
            throw Unsupported{
                "an outer join to a function has a subquery, the clock or a volatile call in its condition"};
        lateral.outer_condition = condition != nullptr ? Builder::render(condition) : core::Expr{"true"};
    }
    const NodeId node = builder.plan.add(std::move(lateral));
    // When a generated calendar moves on by a day, all but two of its rows are both deleted and inserted.
    builder.plan.nodes[node].cancels = moves;
    return {node, columns};
}

std::string column_definitions(const RangeTblFunction* function) {
    core::Strings definitions;
    for (int i = 0; i < list_length(function->funccolnames); i++) {
        const std::string collation = pg::collation_sql(list_nth_oid(function->funccolcollations, i));
        definitions.push_back(
            pg::quote_name(strVal(list_nth(function->funccolnames, i))) + " " +
            pg::type_sql(list_nth_oid(function->funccoltypes, i), list_nth_int(function->funccoltypmods, i)) +
            (collation.empty() ? "" : " COLLATE " + collation));
    }
    return definitions.empty() ? "" : " AS (" + core::commas(definitions) + ")";
}

core::Expr functions_sql(Scope& scope, NodeId& rows, const RangeTblEntry* entry) {
    core::Strings calls;
    Columns reads;
    for (const RangeTblFunction* function : pg::items<RangeTblFunction>(entry->functions)) {
        // Its column definitions may read text as a time.
        if (const Purity purity = purity_of(pg::node(pg::copy(function))); purity.kind == Purity::unwatched)
            throw Unsupported{purity.reason};
        Node* bound = lower(scope, rows, scope.bind(function->funcexpr));
        core::Expr call = Builder::render(bound);
        // Only a call, or what looks like one, may stand in FROM.
        const auto* plain = PG_AS(FuncExpr, bound);
        if (plain == nullptr || plain->funcformat != COERCE_EXPLICIT_CALL)
            call.sql = fmt::format("CAST({} AS {})", call.sql, pg::type_sql(pg::type_of(bound)));
        calls.push_back(call.sql + column_definitions(function));
        std::ranges::copy(call.columns, std::back_inserter(reads));
    }
    return {"ROWS FROM (" + core::commas(calls) + (entry->funcordinality ? ") WITH ORDINALITY" : ")"), reads};
}

}  // namespace

bool reads_tables(Query* query) {
    return pg::contains(query, [](Node* node, int depth) {
        const auto* entry = PG_AS(RangeTblEntry, node);
        if (entry == nullptr) return false;
        return (entry->rtekind == RTE_RELATION && entry->inFromCl) ||
               (entry->rtekind == RTE_CTE && static_cast<int>(entry->ctelevelsup) >= depth);
    });
}

Table beside(Builder& builder, NodeId rows, Query* query, const OuterCondition& outer) {
    Node* link = pg::make_subquery(store_moving_values(builder, rows, pg::node(query)));
    const Columns columns = core::each(visible_targets(query), [&](Node* target) {
        return builder.add_column(pg::type_of(target), pg::collation_of(target));
    });
    const core::Expr item = Builder::render(link);
    return add_lateral(builder, rows, item, columns, outer);
}

Table beside(Scope& scope, NodeId rows, RangeTblEntry* entry, const OuterCondition& outer) {
    if (entry->rtekind != RTE_FUNCTION && entry->rtekind != RTE_TABLEFUNC)
        throw Unsupported{"a VALUES list holds a subquery"};
    const core::Expr item = entry->rtekind == RTE_FUNCTION
                                ? functions_sql(scope, rows, entry)
                                : Builder::render(lower(scope, rows, scope.bind(entry->tablefunc)));
    Columns columns;
    for (Node* column : pg::items<Node>(pg::call(pg::columns_of_entry, entry))) {
        if (IsA(column, Const)) throw Unsupported{"a function in FROM returns a type that has a dropped column"};
        columns.push_back(scope.builder().add_column(pg::type_of(column), pg::collation_of(column)));
    }
    return add_lateral(scope.builder(), rows, item, columns, outer);
}

}  // namespace rollup::analyze
