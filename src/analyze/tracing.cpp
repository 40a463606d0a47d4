#include "analyze/tracing.h"

#include "analyze/facts/abbreviation.h"
#include "analyze/translate/query.h"
#include "pg/compat.h"

namespace rollup::analyze {
namespace {

// Whether each row of the query's FROM, or each of its groups, gives at most one row, and no row is in two groups.
bool repeats_nothing(const Query* query) {
    return query->groupingSets == NIL && !query->hasTargetSRFs &&
           (query->distinctClause == NIL || query->hasDistinctOn) && query->setOperations == nullptr;
}

// The output of a set operation names only its first branch. The result is a row and not a bare list, since it takes a
// column's place in expressions, whose readers may ask for its type.
Node* of_all_branches(const Query* query, int column) {
    std::vector<Node*> values;
    pg::walk(query->setOperations, [&](Node* node, int) {
        if (const auto* branch = PG_AS(RangeTblRef, node))
            values.push_back(pg::node(
                pg::call(makeVar, branch->rtindex, static_cast<AttrNumber>(column), TEXTOID, -1, InvalidOid, 0)));
        return true;
    });
    RowExpr* row = pg::call([] { return makeNode(RowExpr); });
    row->args = pg::list_of(values);
    row->row_typeid = RECORDOID;
    return pg::node(row);
}

}  // namespace

Query* query_behind(const RangeTblEntry* entry, const std::vector<Query*>& levels) {
    if (entry->rtekind == RTE_SUBQUERY) return entry->subquery;
    if (entry->rtekind == RTE_RELATION) return entry->relkind == RELKIND_VIEW ? pg::view_query(entry->relid) : nullptr;
    if (entry->rtekind != RTE_CTE || entry->self_reference || entry->ctelevelsup >= levels.size()) return nullptr;
    for (CommonTableExpr* cte : pg::items<CommonTableExpr>(levels[levels.size() - 1 - entry->ctelevelsup]->cteList)) {
        if (strcmp(cte->ctename, entry->ctename) == 0 && !cte->cterecursive) return castNode(Query, cte->ctequery);
    }
    return nullptr;
}

std::vector<Query*> levels_around(const RangeTblEntry* entry, const std::vector<Query*>& levels) {
    return {levels.begin(), levels.end() - (entry->rtekind == RTE_CTE ? entry->ctelevelsup : 0)};
}

bool reads_one_item(const Query* query) {
    return list_length(query->jointree->fromlist) == 1 && IsA(linitial(query->jointree->fromlist), RangeTblRef);
}

Traced trace(Known& known, Query* query, int column, std::vector<Query*> levels, bool by_name) {
    pg::call([] { check_stack_depth(); });
    pg::call(pg::flatten_group_keys, query);
    levels.push_back(query);
    Traced traced{pg::node(pg::call(get_tle_by_resno, query->targetList, static_cast<AttrNumber>(column))->expr),
                  repeats_nothing(query)};
    if (is_grouped(query) && !by_name) return traced;
    traced.partitions_rows = traced.partitions_rows && reads_one_item(query);
    const pg::Replacer expand = [&](Node* node, int depth) -> Node* {
        const auto* var = PG_AS(Var, node);
        if (var == nullptr || depth > 0 || var->varlevelsup > 0 || var->varattno <= 0) return nullptr;
        const RangeTblEntry* entry = rt_fetch(var->varno, query->rtable);
        if (entry->rtekind == RTE_JOIN) return pg::rewrite(list_nth(entry->joinaliasvars, var->varattno - 1), expand);
        Query* inner = known.behind(entry, levels);
        if (inner == nullptr)
            return by_name
                       ? pg::node(pg::call(makeConst, CSTRINGOID, -1, InvalidOid, -2,
                                           CStringGetDatum(pg::call(get_rte_attribute_name,
                                                                    const_cast<RangeTblEntry*>(entry), var->varattno)),
                                           false, false))
                       : nullptr;
        const std::vector<Query*> above = levels_around(entry, levels);
        const auto [place, is_new] = known.columns.try_emplace({above, inner, var->varattno, by_name});
        Traced& below = place->second;
        if (is_new) {
            below = trace(known, inner, var->varattno, above, by_name);
            below.expression = abbreviated(below.expression);
        }
        traced.partitions_rows = traced.partitions_rows && below.partitions_rows;
        return below.expression;
    };
    if (by_name && query->setOperations != nullptr) traced.expression = of_all_branches(query, column);
    traced.expression = pg::rewrite(traced.expression, expand);
    return traced;
}

}  // namespace rollup::analyze
