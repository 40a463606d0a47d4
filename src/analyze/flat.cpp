#include "analyze/flat.h"

#include "analyze/facts/abbreviation.h"
#include "analyze/translate/query.h"
#include "pg/compat.h"
#include "pg/planner.h"
#include "pg/sql_json.h"

namespace rollup::analyze {
namespace {

void visit_spine(Node* tree, const std::function<void(Node*)>& visit) {
    visit(tree);
    if (const auto* list = PG_AS(FromExpr, tree)) {
        for (Node* item : pg::items<Node>(list->fromlist)) visit_spine(item, visit);
    } else if (const auto* join = PG_AS(JoinExpr, tree)) {
        if (join->jointype == JOIN_INNER || join->jointype == JOIN_LEFT) visit_spine(join->larg, visit);
        if (join->jointype == JOIN_INNER || join->jointype == JOIN_RIGHT) visit_spine(join->rarg, visit);
    }
}

bool is_table(const RangeTblEntry* entry) {
    return entry->rtekind == RTE_RELATION && entry->relkind != RELKIND_VIEW && entry->tablesample == nullptr;
}

const Var* column_of_entry(Node* node, int depth, int index) {
    return is_own_var(node, depth) && castNode(Var, node)->varno == index ? castNode(Var, node) : nullptr;
}

bool can_open(Query* query, int index) {
    const RangeTblEntry* entry = rt_fetch(index, query->rtable);
    Query* inner = inner_query(entry);
    // Under grouping sets, two columns of a subquery are two keys even if they are the same expression.
    if (inner == nullptr || entry->lateral || entry->security_barrier || query->groupingSets != NIL) return false;
    if (!is_plain(inner) || inner->hasTargetSRFs || inner->cteList != NIL || inner->sortClause != NIL ||
        inner->rowMarks != NIL || inner->jointree->fromlist == NIL ||
        pg::call(contain_volatile_functions, pg::node(inner)))
        return false;
    return !pg::contains(query, [&](Node* node, int depth) {
        const Var* var = column_of_entry(node, depth - 1, index);
        return var != nullptr && var->varattno <= 0;
    });
}

Node* lowered(Node* expression, int depth) {
    Node* copy = pg::copy(expression);
    if (depth > 0) pg::call(IncrementVarSublevelsUp, copy, depth, 0);
    return copy;
}

Query* opened(Query* query, int index) {
    Query* inner = pg::copy(inner_query(rt_fetch(index, query->rtable)));
    pg::call([&] {
        OffsetVarNodes(pg::node(inner), list_length(query->rtable), 0);
        IncrementVarSublevelsUp(pg::node(inner), -1, 1);
        lfirst(list_nth_cell(query->rtable, index - 1)) = pg::empty_entry();
    });
    query = rewrite_level(query, [&](Node* node, int depth) -> Node* {
        if (depth == 0 && IsA(node, RangeTblRef) && castNode(RangeTblRef, node)->rtindex == index)
            return pg::node(inner->jointree);
        const Var* var = column_of_entry(node, depth, index);
        if (var == nullptr) return nullptr;
        return lowered(pg::node(pg::call(get_tle_by_resno, inner->targetList, var->varattno)->expr), depth);
    });
    pg::call(pg::append_range_table, query, inner);
    query->hasSubLinks = query->hasSubLinks || inner->hasSubLinks;
    return query;
}

// How many nodes opening a subquery adds, by copying the expressions of the columns that are read more than once.
size_t growth(Query* query, int index) {
    const Query* inner = inner_query(rt_fetch(index, query->rtable));
    std::set<int> seen;
    size_t added = 0;
    pg::walk(query, [&](Node* node, int depth) {
        if (const Var* var = column_of_entry(node, depth - 1, index);
            var != nullptr && !seen.insert(var->varattno).second)
            added += count_nodes(pg::call(get_tle_by_resno, inner->targetList, var->varattno)->expr) - 1;
        return true;
    });
    return added;
}

Query* with_subqueries_opened(Query* query) {
    // A chain of subqueries that each read a column three times would triple at each step.
    constexpr size_t most_growth = 20'000;
    for (size_t grown = 0;;) {
        pg::check_interrupts();
        int next = 0;
        visit_spine(pg::node(query->jointree), [&](Node* item) {
            const auto* reference = PG_AS(RangeTblRef, item);
            if (next == 0 && reference != nullptr && can_open(query, reference->rtindex)) next = reference->rtindex;
        });
        if (next == 0) return query;
        grown += growth(query, next);
        if (grown > most_growth) return query;
        query = opened(query, next);
    }
}

Query* with_joins_resolved(Query* query) {
    Query* result = rewrite_level(query, [&](Node* node, int depth) -> Node* {
        if (!is_own_var(node, depth) || rt_fetch(castNode(Var, node)->varno, query->rtable)->rtekind != RTE_JOIN)
            return nullptr;
        Var* column = pg::copy(castNode(Var, node));
        column->varlevelsup = 0;
        return lowered(pg::call(pg::without_join_aliases, query, pg::node(column)), depth);
    });
    for (RangeTblEntry* entry : pg::items<RangeTblEntry>(result->rtable)) entry->joinaliasvars = NIL;
    return result;
}

}  // namespace

Query* rewrite_level(const Query* query, const pg::Replacer& replace) {
    Node* result = pg::rewrite(const_cast<Query*>(query),
                               [&](Node* node, int depth) { return depth > 0 ? replace(node, depth - 1) : nullptr; });
    return castNode(Query, result);
}

Query* inner_query(const RangeTblEntry* entry) {
    if (entry->rtekind == RTE_SUBQUERY) return entry->subquery;
    return entry->rtekind == RTE_RELATION && entry->relkind == RELKIND_VIEW ? pg::view_query(entry->relid) : nullptr;
}

std::vector<Node*> group_expressions(const Query* query) {
    Query shallow = *query;
    pg::call(pg::flatten_group_keys, &shallow);
    return core::each(pg::items<SortGroupClause>(query->groupClause), [&](SortGroupClause* clause) {
        return pg::call(get_sortgroupclause_expr, clause, shallow.targetList);
    });
}

bool is_distinct_only(const Query* query) {
    return query->distinctClause != NIL && !query->hasDistinctOn && !is_grouped(query) && !query->hasWindowFuncs &&
           !query->hasTargetSRFs;
}

FlatQuery flatten(const Query* query) {
    FlatQuery flat{with_joins_resolved(with_subqueries_opened(pg::copy(query))), {}, {}};
    pg::unwrap_json_aggregates(flat.query);
    const auto take = [&](Node*& condition) {
        std::ranges::copy(pg::conjuncts(std::exchange(condition, nullptr)), std::back_inserter(flat.conditions));
    };
    visit_spine(pg::node(flat.query->jointree), [&](Node* item) {
        if (auto* list = PG_AS(FromExpr, item)) return take(list->quals);
        if (auto* join = PG_AS(JoinExpr, item)) {
            if (join->jointype == JOIN_INNER) return take(join->quals);
            flat.has_outer_join = flat.has_other_items = true;
            return;
        }
        const int index = castNode(RangeTblRef, item)->rtindex;
        if (is_table(flat.entry(index))) {
            flat.tables.push_back(index);
        } else {
            flat.has_other_items = true;
        }
    });
    if (!flat.has_outer_join) return flat;
    pg::walk(flat.query->jointree, [&](Node* item, int) {
        const auto* reference = PG_AS(RangeTblRef, item);
        if (reference != nullptr && is_table(flat.entry(reference->rtindex)) &&
            !core::holds(flat.tables, reference->rtindex))
            flat.padded_tables.push_back(reference->rtindex);
        return !IsA(item, SubLink);
    });
    return flat;
}

}  // namespace rollup::analyze
