#include "analyze/lineage/origins.h"

#include "analyze/lineage/editing.h"
#include "analyze/translate/query.h"
#include "pg/catalog.h"
#include "pg/queries.h"
#include "pg/restore.h"

namespace rollup::analyze {
namespace {

Oid own_function(const char* name) {
    return pg::call([&] {
        return LookupFuncName(list_make2(makeString(pstrdup("rollup")), makeString(pstrdup(name))), -1, nullptr, false);
    });
}

void unite(std::vector<Node*>& terms, const std::vector<Node*>& more) {
    for (Node* term : more) {
        if (std::ranges::none_of(terms, [&](const Node* known) { return pg::call(equal, known, term); }))
            terms.push_back(term);
    }
}

bool is_of_group(const Query* query, Node* node) {
    if (const auto* variable = PG_AS(Var, node)) return variable->varlevelsup == 0;
    if (const auto* call = PG_AS(Aggref, node)) return call->agglevelsup == 0;
    return std::ranges::any_of(group_targets(query),
                               [&](const TargetEntry* key) { return pg::call(equal, key->expr, node); });
}

// Whether the query can get a further output column. INTERSECT and EXCEPT cannot, since they would compare it too.
bool can_carry_ids(const Query* query, const Node* tree) {
    if (tree == nullptr) return true;
    if (const auto* leaf = PG_AS(RangeTblRef, tree)) {
        const Query* branch = rt_fetch(leaf->rtindex, query->rtable)->subquery;
        return can_carry_ids(branch, branch->setOperations);
    }
    const auto* operation = PG_AS(SetOperationStmt, tree);
    return operation->op == SETOP_UNION && can_carry_ids(query, operation->larg) &&
           can_carry_ids(query, operation->rarg);
}

Node* or_else(Node* ids, Node* others) {
    return pg::parse_expression("coalesce(nullif(btrim(ids, ' '), ''), others)", {{"ids", ids}, {"others", others}});
}

bool has_outer_join(const Query* query) {
    return std::ranges::any_of(pg::items<RangeTblEntry>(query->rtable), [](const RangeTblEntry* entry) {
        return entry->rtekind == RTE_JOIN && entry->jointype != JOIN_INNER;
    });
}

Node* row_as_value(RangeTblEntry* entry, int item) {
    return pg::parse_expression(fmt::format("concat('{}{}'::text, replace(to_jsonb(whole)::text, ' ', chr({})))",
                                            entry->relid, value_mark, int{space_in_value}),
                                {{"whole", pg::node(pg::call(makeWholeRowVar, entry, item, Index{0}, false))}});
}

}  // namespace

std::vector<TargetEntry*> group_targets(const Query* query) {
    return core::each(pg::items<SortGroupClause>(query->groupClause),
                      [&](SortGroupClause* key) { return pg::call(get_sortgroupclause_tle, key, query->targetList); });
}

Origins::Origins(std::set<Oid> unplaced)
    : unplaced_(std::move(unplaced)), attempt_(own_function("attempt")), bundle_(own_function("bundle")) {}

Node* Origins::of(const std::vector<Node*>& values) { return joined_by(" ", terms_of(pg::list_of(values))); }

Node* Origins::around(const SubLink* subquery) {
    Terms terms = of_references(subquery);
    terms.push_back(of_result(subquery));
    return joined_by(" ", terms);
}

Node* Origins::bundled(Node* ids) const {
    return pg::node(pg::call(makeFuncExpr, bundle_, TEXTOID, pg::list_of(Terms{gathered(ids)}), DEFAULT_COLLATION_OID,
                             DEFAULT_COLLATION_OID, COERCE_EXPLICIT_CALL));
}

Origins::Terms Origins::terms_of(void* tree) {
    Terms terms;
    pg::walk(tree, [&](Node* node, int) {
        const auto* call = PG_AS(FuncExpr, node);
        if (levels.back().is_grouped && is_of_group(levels.back().query, node)) {
            unite(terms, of_group(node));
        } else if (call != nullptr && call->funcid == attempt_) {
            unite(terms, {pg::copy(static_cast<Node*>(list_nth(call->args, attempt_ids)))});
        } else if (const auto* variable = PG_AS(Var, node)) {
            unite(terms, of_variable(variable));
        } else if (const auto* window = PG_AS(WindowFunc, node)) {
            unite(terms, of_window(window));
        } else if (const auto* subquery = PG_AS(SubLink, node)) {
            unite(terms, terms_of(subquery->testexpr));
            const Terms outer = of_references(subquery);
            const bool has_value = subquery->subLinkType == EXPR_SUBLINK || subquery->subLinkType == ARRAY_SUBLINK;
            // If the subquery finds no row, the outer rows that it is run for are to blame.
            unite(terms, has_value ? Terms{or_else(of_result(subquery), joined_by(" ", outer))} : outer);
        } else {
            return !IsA(node, Aggref);
        }
        return false;
    });
    return terms;
}

// For a key, an aggregate, or with null the whole group.
Origins::Terms Origins::of_group(Node* node) {
    const pg::Restore leave(levels, levels);
    levels.back().is_grouped = false;
    const auto* call = PG_AS(Aggref, node);
    Terms terms = terms_of(call != nullptr ? pg::node(call->args) : node);
    // An aggregate of an outer query's columns alone would belong to that query.
    const auto is_outer = [](Node* term) { return !pg::call(contain_vars_of_level, term, 0); };
    if (std::ranges::all_of(terms, is_outer)) {
        terms = of_whole_row();
    } else if (has_outer_join(levels.back().query)) {
        terms = {or_else(joined_by(" ", terms), joined_by(" ", of_whole_row()))};
    }
    return std::ranges::all_of(terms, is_outer) ? Terms{} : Terms{bundled(joined_by(" ", terms))};
}

Origins::Terms Origins::of_whole_row() {
    if (levels.back().is_grouped) return of_group(nullptr);
    Terms terms;
    for (const int item : from_items(levels.back().query)) unite(terms, of_column(item, 0));
    return terms;
}

Origins::Terms Origins::of_variable(const Var* variable) {
    const pg::Restore leave(levels, levels);
    levels.resize(levels.size() - variable->varlevelsup);
    // A subquery can name nothing but the keys of the groups that it is run for.
    if (levels.back().is_grouped) return {};
    Terms terms = of_column(variable->varno, variable->varattno);
    for (Node* term : terms) pg::call(IncrementVarSublevelsUp, term, static_cast<int>(variable->varlevelsup), 0);
    return terms;
}

// Column 0 is the whole row.
Origins::Terms Origins::of_column(int item, int column) {
    pg::call([] { check_stack_depth(); });
    RangeTblEntry* entry = rt_fetch(item, levels.back().query->rtable);
    if (entry->rtekind == RTE_RELATION) {
        const bool has_place = entry->relkind != RELKIND_FOREIGN_TABLE && !unplaced_.contains(entry->relid);
        return {has_place ? id_of_row(item) : row_as_value(entry, item)};
    }
    if (entry->rtekind == RTE_SUBQUERY) return of_output(entry, item, entry->subquery, column);
    if (entry->rtekind != RTE_CTE)
        return terms_of(pg::list_of(Terms{pg::node(entry->functions), pg::node(entry->values_lists)}));
    const pg::Restore leave(levels, levels);
    levels.resize(levels.size() - entry->ctelevelsup);
    for (const CommonTableExpr* cte : pg::items<CommonTableExpr>(levels.back().query->cteList)) {
        if (strcmp(cte->ctename, entry->ctename) == 0 && !cte->cterecursive)
            return of_output(entry, item, castNode(Query, cte->ctequery), column);
    }
    return {};
}

Origins::Terms Origins::of_output(RangeTblEntry* entry, int item, Query* query, int column) {
    if (!can_carry_ids(query, query->setOperations)) return {};
    const int position = output_for(query, column);
    List*& names = entry->eref->colnames;
    pg::call([&] {
        while (list_length(names) < position)
            names =
                lappend(names, makeString(list_nth_node(TargetEntry, query->targetList, list_length(names))->resname));
    });
    return {make_var(item, position, TEXTOID, DEFAULT_COLLATION_OID)};
}

// The position of the output column that has the ids for `column`. It is added if need be.
int Origins::output_for(Query* query, int column) {
    if (const auto known = outputs_.find({query, column}); known != outputs_.end()) return known->second;
    keep_copies(query);
    const pg::Restore leave(levels, levels);
    levels.push_back({query, is_grouped(query)});
    Terms terms;
    if (query->setOperations != nullptr) {
        pg::walk(query->setOperations, [&](Node* node, int) {
            if (auto* operation = PG_AS(SetOperationStmt, node)) operation->all = true;
            if (const auto* leaf = PG_AS(RangeTblRef, node)) unite(terms, of_column(leaf->rtindex, column));
            return true;
        });
        terms.resize(1);
    } else {
        if (column > 0) terms = terms_of(visible_targets(query).at(column - 1));
        if (terms.empty()) terms = of_whole_row();
    }
    const int position = static_cast<int>(visible_targets(query).size()) + 1;
    add_output(query, joined_by(" ", terms), fmt::format("_ids_{}", position));
    return outputs_[{query, column}] = position;
}

Origins::Terms Origins::of_references(const SubLink* subquery) {
    Terms references;
    pg::walk(subquery->subselect, [&](Node* node, int depth) {
        if (const auto* variable = PG_AS(Var, node);
            variable != nullptr && std::cmp_equal(variable->varlevelsup, depth)) {
            Var* own = pg::copy(variable);
            own->varlevelsup = 0;
            references.push_back(pg::node(own));
        }
        return true;
    });
    return terms_of(pg::list_of(references));
}

// The ids behind a subquery's value, for which it is run a second time. They are NULL if it has no row.
Node* Origins::of_result(const SubLink* subquery) {
    auto* rows = castNode(Query, pg::copy(subquery->subselect));
    if (!can_carry_ids(rows, rows->setOperations)) return pg::make_constant(TEXTOID, 0, true);
    const int position = output_for(rows, 1);
    pg::call(IncrementVarSublevelsUp, pg::node(rows), 1, 1);
    Query* total = pg::select_from({pg::subquery_entry(rows, "_found")});
    pg::add_target(total, bundled(make_var(1, position, TEXTOID, DEFAULT_COLLATION_OID)));
    total->hasAggs = true;
    SubLink* again = pg::copy(subquery);
    again->subLinkType = EXPR_SUBLINK;
    again->subselect = pg::node(total);
    return pg::node(again);
}

// The present row, and for lag() and its kin the one that the value is taken from.
Origins::Terms Origins::of_window(const WindowFunc* call) {
    Terms terms = terms_of(call->args);
    if (terms.empty()) return of_whole_row();
    const core::Strings shifts{"lag", "lead", "first_value", "last_value", "nth_value"};
    if (!pg::is_builtin(call->winfnoid) || !core::holds(shifts, pg::call(get_func_name, call->winfnoid))) return terms;
    WindowFunc* shifted = pg::copy(call);
    shifted->wintype = TEXTOID;
    shifted->args = pg::call(list_truncate, shifted->args, 2);
    linitial(shifted->args) = pg::copy(joined_by(" ", terms));
    terms.push_back(pg::node(shifted));
    return terms;
}

}  // namespace rollup::analyze
