#include "pg/queries.h"

#include "pg/compat.h"

extern "C" {
#include "parser/parse_expr.h"
#include "pg/planner.h"
}

namespace rollup::pg {
namespace {

// The parser would check the trees against a query that it does not know. So it gets a parameter of the same type for
// each, and the trees are put in afterwards.
Node* resolve_name(ParseState* state, ColumnRef* reference) {
    const auto& trees = *static_cast<const NamedTrees*>(state->p_ref_hook_state);
    for (size_t i = 0; i < trees.size(); i++) {
        if (trees[i].first == strVal(linitial(reference->fields)))
            return node(placeholder(PARAM_EXEC, static_cast<int>(i), trees[i].second));
    }
    return nullptr;
}

Node* reference_to(int index) {
    RangeTblRef* reference = makeNode(RangeTblRef);
    reference->rtindex = index;
    return node(reference);
}

Query* empty_select() {
    Query* query = makeNode(Query);
    query->commandType = CMD_SELECT;
    query->canSetTag = true;
    query->jointree = makeFromExpr(NIL, nullptr);
    return query;
}

Node* unite(const std::vector<Query*>& branches, size_t count) {
    if (count == 1) return reference_to(1);
    SetOperationStmt* both = makeNode(SetOperationStmt);
    both->op = SETOP_UNION;
    both->all = true;
    both->larg = unite(branches, count - 1);
    both->rarg = reference_to(static_cast<int>(count));
    for (int i = 0; i < ExecCleanTargetListLength(branches[0]->targetList); i++) {
        const Node* value = node(list_nth_node(TargetEntry, branches[0]->targetList, i)->expr);
        both->colTypes = lappend_oid(both->colTypes, exprType(value));
        both->colTypmods = lappend_int(both->colTypmods, exprTypmod(value));
        both->colCollations = lappend_oid(both->colCollations, exprCollation(value));
    }
    return node(both);
}

}  // namespace

Param* placeholder(ParamKind kind, int number, const Node* like) {
    Param* parameter = makeNode(Param);
    parameter->paramkind = kind;
    parameter->paramid = number;
    parameter->paramtype = exprType(like);
    parameter->paramtypmod = exprTypmod(like);
    parameter->paramcollid = exprCollation(like);
    parameter->location = -1;
    return parameter;
}

Node* parse_expression(const std::string& sql, const NamedTrees& trees) {
    Node* parsed = call([&] {
        ParseState* state = make_parsestate(nullptr);
        state->p_pre_columnref_hook = resolve_name;
        state->p_ref_hook_state = const_cast<NamedTrees*>(&trees);
        const Node* statement = linitial_node(RawStmt, raw_parser(sql.c_str(), RAW_PARSE_PLPGSQL_EXPR))->stmt;
        Node* raw = linitial_node(ResTarget, reinterpret_cast<const SelectStmt*>(statement)->targetList)->val;
        Node* result = transformExpr(state, raw, EXPR_KIND_SELECT_TARGET);
        assign_expr_collations(state, result);
        free_parsestate(state);
        return result;
    });
    return rewrite(parsed, [&](Node* part, int) {
        return IsA(part, Param) ? copy(trees.at(castNode(Param, part)->paramid).second) : nullptr;
    });
}

Node* make_constant(Oid type, Datum value, bool is_null) {
    return call([&] {
        return node(makeConst(type, -1, get_typcollation(type), get_typlen(type), value, is_null, get_typbyval(type)));
    });
}

Const* evaluate(Node* expression, ParamListInfo parameters) {
    if (IsA(expression, Const)) return castNode(Const, expression);
    const Oid type = type_of(expression);
    bool is_null = false;
    const Datum value = call([&] {
        EState* state = CreateExecutorState();
        state->es_param_list_info = parameters;
        ExprState* prepared = ExecPrepareExpr(reinterpret_cast<Expr*>(expression), state);
        Datum result = ExecEvalExprSwitchContext(prepared, GetPerTupleExprContext(state), &is_null);
        if (!is_null) result = datumCopy(result, get_typbyval(type), get_typlen(type));
        FreeExecutorState(state);
        return result;
    });
    return castNode(Const, make_constant(type, value, is_null));
}

RangeTblEntry* subquery_entry(Query* query, const char* name) {
    return call([&] {
        return addRangeTableEntryForSubquery(make_parsestate(nullptr), query, makeAlias(name, NIL), false, true)->p_rte;
    });
}

RangeTblEntry* named_entry(const std::string& name, const std::vector<Column>& columns, double expected_rows) {
    return call([&] {
        RangeTblEntry* entry = makeNode(RangeTblEntry);
        entry->rtekind = RTE_NAMEDTUPLESTORE;
        entry->enrname = pstrdup(name.c_str());
        entry->enrtuples = expected_rows;
        entry->inFromCl = true;
        entry->eref = makeAlias(entry->enrname, NIL);
        for (const Column& column : columns) {
            entry->eref->colnames = lappend(entry->eref->colnames, makeString(pstrdup(column.name.c_str())));
            entry->coltypes = lappend_oid(entry->coltypes, column.type);
            entry->coltypmods = lappend_int(entry->coltypmods, -1);
            entry->colcollations = lappend_oid(entry->colcollations, column.collation);
        }
        return entry;
    });
}

Query* select_from(const std::vector<RangeTblEntry*>& entries) {
    return call([&] {
        Query* query = empty_select();
        for (RangeTblEntry* entry : entries) {
            query->rtable = lappend(query->rtable, entry);
            if (entry->rtekind != RTE_RESULT)
                query->jointree->fromlist = lappend(query->jointree->fromlist, reference_to(query->rtable->length));
        }
        return query;
    });
}

Query* select_from(Relation table, const std::string& alias) {
    ParseState* state = call(make_parsestate, nullptr);
    RangeTblEntry* entry = call([&] {
        return addRangeTableEntryForRelation(state, table, AccessShareLock, makeAlias(alias.c_str(), NIL), false, true)
            ->p_rte;
    });
    Query* query = select_from({entry});
    take_permissions(query, state);
    call(require_no_rights, query, entry);
    return query;
}

Node* make_column(const Query* query, int index, int attribute) {
    return call([&] {
        const RangeTblEntry* entry = rt_fetch(index, query->rtable);
        const auto number = static_cast<AttrNumber>(attribute);
        if (entry->rtekind == RTE_SUBQUERY)
            return node(makeVarFromTargetEntry(index, get_tle_by_resno(entry->subquery->targetList, number)));
        Var* var = makeVar(index, number, InvalidOid, -1, InvalidOid, 0);
        if (entry->rtekind == RTE_RELATION) {
            get_atttypetypmodcoll(entry->relid, number, &var->vartype, &var->vartypmod, &var->varcollid);
        } else {
            var->vartype = list_nth_oid(entry->coltypes, attribute - 1);
            var->varcollid = list_nth_oid(entry->colcollations, attribute - 1);
        }
        return node(var);
    });
}

std::vector<Node*> make_columns(const Query* query, int index) {
    std::vector<Node*> columns;
    while (std::ssize(columns) < list_length(rt_fetch(index, query->rtable)->eref->colnames))
        columns.push_back(make_column(query, index, static_cast<int>(columns.size()) + 1));
    return columns;
}

void add_target(Query* query, Node* expression) {
    call([&] {
        const auto number = static_cast<AttrNumber>(list_length(query->targetList) + 1);
        query->targetList = lappend(query->targetList, makeTargetEntry(reinterpret_cast<Expr*>(expression), number,
                                                                       psprintf("column%d", number), false));
    });
}

void add_group_key(Query* query, Node* expression, bool is_shown) {
    add_target(query, expression);
    call([&] {
        auto* target = llast_node(TargetEntry, query->targetList);
        target->resjunk = !is_shown;
        SortGroupClause* clause = makeNode(SortGroupClause);
        clause->tleSortGroupRef = assignSortGroupRef(target, query->targetList);
        get_sort_group_operators(exprType(expression), false, true, false, &clause->sortop, &clause->eqop, nullptr,
                                 &clause->hashable);
        query->groupClause = lappend(query->groupClause, clause);
    });
}

Query* union_all(const std::vector<Query*>& branches) {
    std::vector<RangeTblEntry*> entries;
    entries.reserve(branches.size());
    for (Query* branch : branches) entries.push_back(subquery_entry(branch, "branch"));
    Query* query = select_from(entries);
    query->jointree->fromlist = NIL;
    query->setOperations = call([&] { return unite(branches, branches.size()); });
    for (Node* column : make_columns(query, 1)) add_target(query, column);
    return query;
}

Node* make_subquery(Node* query) {
    auto* link = call([] { return makeNode(SubLink); });
    link->subLinkType = EXPR_SUBLINK;
    link->subselect = query;
    return node(link);
}

Node* make_not_in(Node* value, Query* query) {
    return call([&] {
        SubLink* link = makeNode(SubLink);
        link->subLinkType = ANY_SUBLINK;
        link->testexpr = node(make_opclause(lookup_type_cache(exprType(value), TYPECACHE_EQ_OPR)->eq_opr, BOOLOID,
                                            false, reinterpret_cast<Expr*>(value),
                                            reinterpret_cast<Expr*>(placeholder(PARAM_SUBLINK, 1, value)), InvalidOid,
                                            exprCollation(value)));
        link->subselect = node(query);
        link->location = -1;
        return node(make_notclause(reinterpret_cast<Expr*>(link)));
    });
}

}  // namespace rollup::pg
