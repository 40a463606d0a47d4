#include "rewrite/calendars.h"

#include "analyze/translate/aggregates.h"
#include "analyze/translate/scope.h"
#include "pg/padding.h"
#include "pg/queries.h"
#include "rewrite/harmless.h"

namespace rollup::rewrite {

namespace {

// Whether a second run under the same snapshot could give other values.
bool may_differ(Node* node, int) {
    if (const auto* call = PG_AS(Aggref, node))
        return !core::holds(std::array{"min", "max", "count"}, analyze::identify(call).known_as);
    const auto* query = PG_AS(Query, node);
    if (query == nullptr) return IsA(node, TableSampleClause) || IsA(node, WindowFunc);
    const auto is_sorted = [&](const TargetEntry* target) {
        return pg::call(get_sortgroupref_clause_noerr, target->ressortgroupref, query->sortClause) != nullptr;
    };
    const bool takes_some = query->hasDistinctOn || query->limitCount != nullptr || query->limitOffset != nullptr;
    return takes_some && !std::ranges::all_of(pg::items<TargetEntry>(query->targetList), is_sorted);
}

}  // namespace

Query* all_values(const Placing& placing, Node* expression) {
    std::set<int> items;
    pg::walk(expression, [&](Node* node, int depth) {
        if (analyze::is_own_var(node, depth)) items.insert(castNode(Var, node)->varno);
        return true;
    });
    if (items.size() > 1 || placing.reads_source(expression)) return nullptr;
    // An outer join may put NULLs in the place of the item's row.
    if (!items.empty() && !is_strict(expression)) return nullptr;
    Query* query = placing.select_from(items);
    pg::add_group_key(query, pg::copy(expression), true);
    query->hasSubLinks = query->hasSubLinks || pg::call(checkExprHasSubLink, expression);
    for (const int item : items) pg::forget_padding(query, item);

    const auto looks_outside = [&](Node* node, int depth) {
        const auto* entry = PG_AS(RangeTblEntry, node);
        const auto* var = PG_AS(Var, node);
        const auto* aggregate = PG_AS(Aggref, node);
        return (entry != nullptr && entry->rtekind == RTE_CTE && static_cast<int>(entry->ctelevelsup) >= depth - 1) ||
               (entry != nullptr && depth == 1 && entry->lateral) ||
               (var != nullptr && static_cast<int>(var->varlevelsup) >= depth) ||
               (aggregate != nullptr && static_cast<int>(aggregate->agglevelsup) >= depth - 1) ||
               IsA(node, GroupingFunc) || IsA(node, CaseTestExpr);
    };
    return pg::contains(query, looks_outside) || pg::contains(query, may_differ) ? nullptr : query;
}

}  // namespace rollup::rewrite
