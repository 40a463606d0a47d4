#include "analyze/translate/deparse.h"

#include "analyze/facts/clock_words.h"
#include "analyze/facts/purity.h"

namespace rollup::analyze {
namespace {

Node* as_operator(const OpExpr* special) {
    auto* plain = pg::copy(special);
    NodeSetTag(plain, T_OpExpr);
    plain->opresulttype = BOOLOID;
    plain->opcollid = InvalidOid;
    return pg::node(plain);
}

bool uses_own_operator(const CaseWhen* when) {
    return pg::contains(when->expr, [](Node* node, int) {
        const auto* op = PG_AS(OpExpr, node);
        return op != nullptr && !pg::is_builtin(op->opno);
    });
}

Node* searched_case(const CaseExpr* simple) {
    auto* result = pg::copy(simple);
    for (CaseWhen* when : pg::items<CaseWhen>(result->args)) {
        when->expr = reinterpret_cast<Expr*>(pg::rewrite(when->expr, [&](Node* node, int) -> Node* {
            if (IsA(node, CaseTestExpr)) return pg::node(simple->arg);
            // These have a test value of their own.
            return IsA(node, CaseExpr) || IsA(node, ArrayCoerceExpr) ? node : nullptr;
        }));
    }
    result->arg = nullptr;
    return pg::node(result);
}

// IS DISTINCT FROM, NULLIF and CASE x WHEN have no syntax for an operator's schema. Read back under the safe search
// path, they would compare citext as text. This gives the same thing with the operator written out, or null.
Node* with_operator_named(Node* node) {
    if (const auto* simple = PG_AS(CaseExpr, node)) {
        return simple->arg != nullptr && std::ranges::any_of(pg::items<CaseWhen>(simple->args), uses_own_operator)
                   ? searched_case(simple)
                   : nullptr;
    }
    if (!IsA(node, DistinctExpr) && !IsA(node, NullIfExpr)) return nullptr;
    const auto* op = reinterpret_cast<OpExpr*>(node);
    if (pg::is_builtin(op->opno)) return nullptr;
    const std::vector<Node*> sides = pg::items<Node>(op->args);
    if (IsA(node, NullIfExpr)) return make_case({{as_operator(op), make_null_like(sides[0])}}, sides[0]);
    return make_case(
        {{make_is_null(sides[0]), make_not(make_is_null(sides[1]))}, {make_is_null(sides[1]), make_bool(true)}},
        make_not(as_operator(op)));
}

// A comparison of rows is written with the name of its first operator alone, which the safe search path may not find
// for the others.
bool compares_rows_by_own_operator(Node* node) {
    const auto* link = PG_AS(SubLink, node);
    const auto* rows = PG_AS(RowCompareExpr, link != nullptr ? link->testexpr : node);
    if (rows != nullptr) return !std::ranges::all_of(pg::items<Oid>(rows->opnos), pg::is_builtin);
    const auto* terms = PG_AS(BoolExpr, link != nullptr ? link->testexpr : nullptr);
    return terms != nullptr && std::ranges::any_of(pg::items<Node>(terms->args), [](Node* term) {
               return IsA(term, OpExpr) && !pg::is_builtin(castNode(OpExpr, term)->opno);
           });
}

// A stage's columns have base types. This gives a copy of the node with its operands cast back to their domains where
// that may choose another function or another type of array, or null.
Node* with_domains_named(Node* node) {
    const bool is_call = IsA(node, FuncExpr) || IsA(node, OpExpr) || IsA(node, Aggref);
    if ((!is_call && !IsA(node, ArrayExpr)) || plans_as_0_1) return nullptr;
    const auto is_domain = [](Oid type) { return pg::call(get_typtype, type) == TYPTYPE_DOMAIN; };
    const auto needs_cast = [&](Node* operand) {
        return is_domain(pg::type_of(operand)) && !IsA(operand, CoerceToDomain) && !columns_in(operand).empty();
    };
    std::vector<Node*> operands = is_call ? operands_of(node) : pg::items<Node>(castNode(ArrayExpr, node)->elements);
    std::erase_if(operands, [&](Node* operand) { return IsA(operand, NamedArgExpr) || !needs_cast(operand); });
    if (operands.empty()) return nullptr;
    const Oid called = is_call ? functions_of(node).at(0) : InvalidOid;
    if (pg::is_builtin(called) && called != F_PG_TYPEOF && !is_domain(pg::call(get_element_type, pg::type_of(node))))
        return nullptr;
    return pg::rewrite_children(
        node, [&](Node* inner, int) { return core::holds(operands, inner) ? make_domain_cast(inner) : nullptr; }, 0);
}

Node* connect(BoolExprType how, const std::vector<Node*>& conditions) {
    if (conditions.size() < 2) return conditions.empty() ? nullptr : conditions[0];
    return pg::node(pg::call(makeBoolExpr, how, pg::list_of(conditions), -1));
}

}  // namespace

std::string deparse(Node* expression, const std::function<std::string(ColumnId)>& name) {
    if (const auto column = column_of(expression)) return pg::quote_name(name(*column));
    core::Strings known;
    List* names = NIL;
    const std::function<Node*(Node*, int)> prepare = [&](Node* node, int depth) -> Node* {
        if (Node* named = with_operator_named(node)) return pg::rewrite_children(named, prepare, depth);
        if (Node* named = with_domains_named(node)) return pg::rewrite_children(named, prepare, depth);
        if (compares_rows_by_own_operator(node))
            throw Unsupported{"rows are compared by an operator that is not built in; compare their fields one by one"};
        const auto* field = PG_AS(FieldSelect, node);
        if (field != nullptr && column_of(pg::node(field->arg)) && pg::type_of(pg::node(field->arg)) == RECORDOID) {
            throw Unsupported{"the query takes a field from a row value without a named type"};
        }
        const auto column = column_of(node);
        if (!column) return nullptr;
        // Columns with the same name share one attribute number, or the server would add a suffix to tell them apart.
        const std::string text = name(*column);
        if (!core::holds(known, text)) {
            known.push_back(text);
            names = pg::call([&] { return lappend(names, makeString(pstrdup(text.c_str()))); });
        }
        const auto* var = reinterpret_cast<Var*>(node);
        const auto number = static_cast<AttrNumber>(std::ranges::find(known, text) - known.begin() + 1);
        return pg::node(pg::call(makeVar, 1, number, var->vartype, -1, var->varcollid, depth));
    };
    Node* prepared = pg::rewrite(expression, prepare);
    return pg::call([&] {
        // One range table entry without a name holds the columns, so that they come out unqualified.
        RangeTblEntry* entry = makeNode(RangeTblEntry);
        entry->rtekind = RTE_VALUES;
        entry->eref = makeAlias("input", names);
        PlannedStmt* statement = makeNode(PlannedStmt);
        statement->rtable = list_make1(entry);
        return deparse_expression(prepared, deparse_context_for_plan_tree(statement, list_make1(nullptr)), false, true);
    });
}

Node* make_domain_cast(Node* value) {
    return pg::call([&] {
        CoerceToDomain* cast = makeNode(CoerceToDomain);
        cast->arg = reinterpret_cast<Expr*>(value);
        cast->resulttype = exprType(value);
        cast->resulttypmod = -1;
        cast->resultcollid = exprCollation(value);
        cast->coercionformat = COERCE_EXPLICIT_CAST;
        return pg::node(cast);
    });
}

Node* make_not(Node* condition) { return pg::node(pg::call(make_notclause, reinterpret_cast<Expr*>(condition))); }

Node* make_is_null(Node* value) {
    return pg::call([&] {
        NullTest* test = makeNode(NullTest);
        test->arg = reinterpret_cast<Expr*>(value);
        test->nulltesttype = IS_NULL;
        test->location = -1;
        return pg::node(test);
    });
}

Node* make_and(const std::vector<Node*>& conditions) { return connect(AND_EXPR, conditions); }

Node* make_or(const std::vector<Node*>& conditions) { return connect(OR_EXPR, conditions); }

Node* make_bool(bool value, bool is_null) { return pg::call(makeBoolConst, value, is_null); }

Node* make_null_like(Node* value) {
    return pg::call([&] { return pg::node(makeNullConst(getBaseType(exprType(value)), -1, exprCollation(value))); });
}

Node* make_case(const std::vector<std::pair<Node*, Node*>>& whens, Node* otherwise) {
    return pg::call([&] {
        CaseExpr* result = makeNode(CaseExpr);
        result->casetype = exprType(otherwise);
        result->casecollid = exprCollation(otherwise);
        result->defresult = reinterpret_cast<Expr*>(otherwise);
        result->location = -1;
        for (const auto& [condition, value] : whens) {
            CaseWhen* when = makeNode(CaseWhen);
            when->expr = reinterpret_cast<Expr*>(condition);
            when->result = reinterpret_cast<Expr*>(value);
            when->location = -1;
            result->args = lappend(result->args, when);
        }
        return pg::node(result);
    });
}

}  // namespace rollup::analyze
