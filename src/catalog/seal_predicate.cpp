// What a user's predicate may be.
#include "analyze/facts/purity.h"
#include "catalog/seals.h"
#include "pg/nodes.h"

namespace rollup::catalog {
namespace {

[[noreturn]] void refuse_predicate(const std::string& text, const Rollup& rollup) {
    const auto keys = core::each(rollup.keys, [&](int position) { return rollup.result.names[position]; });
    pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
             {text, "",
              keys.empty() ? "The rollup has no keys, so use 'true'."
                           : "Compare constants with the keys: " + core::commas(keys) + "."});
}

// The nodes that can bring in a new type. Any other node takes its type from one of these, or from a key.
constexpr std::array makers_of_values{T_Const,       T_FuncExpr,        T_CoerceToDomain, T_CoerceViaIO,
                                      T_RelabelType, T_ArrayCoerceExpr, T_ArrayExpr,      T_RowExpr};

// Making a value of a domain runs the domain's checks, also inside an array, a row or a range. Predicates run as the
// owner, so they must not use an arbitrary type.
void require_harmless_type(const Rollup& rollup, const ColumnSpecs& columns, Oid type) {
    const auto core_of = [](Oid outer) {
        const Oid element = pg::call(get_element_type, outer);
        return element != InvalidOid ? element : outer;
    };
    const Oid core = core_of(type);
    if (pg::is_builtin(core) || pg::call(type_is_enum, core) ||
        pg::call(getExtensionOfObject, TypeRelationId, core) != InvalidOid) {
        return;
    }
    for (const ColumnSpec& column : columns) {
        if (core == core_of(column.type) || core == core_of(pg::call(getBaseType, column.type))) return;
    }
    refuse_predicate(fmt::format("the predicate must not use type {}, which no column has", pg::type_sql(core)),
                     rollup);
}

}  // namespace

Node* analyse_condition(const std::string& text, const ColumnSpecs& columns) {
    return pg::call([&] {
        RawStmt* raw = linitial_node(RawStmt, raw_parser(text.c_str(), RAW_PARSE_PLPGSQL_EXPR));
        const SelectStmt* parsed = castNode(SelectStmt, raw->stmt);
        if (list_length(parsed->targetList) != 1 || parsed->fromClause != NIL || parsed->whereClause != nullptr ||
            parsed->groupClause != NIL || parsed->havingClause != nullptr || parsed->sortClause != NIL ||
            parsed->limitCount != nullptr || parsed->limitOffset != nullptr || parsed->distinctClause != NIL ||
            linitial_node(ResTarget, parsed->targetList)->name != nullptr) {
            ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("the predicate must be one boolean expression"));
        }
        ParseState* state = make_parsestate(nullptr);
        List* row = NIL;
        List* types = NIL;
        List* typmods = NIL;
        List* collations = NIL;
        List* names = NIL;
        for (const ColumnSpec& column : columns) {
            row = lappend(row, makeNullConst(column.type, column.typmod, column.collation));
            types = lappend_oid(types, column.type);
            typmods = lappend_int(typmods, column.typmod);
            collations = lappend_oid(collations, column.collation);
            names = lappend(names, makeString(pstrdup(column.name.c_str())));
        }
        addNSItemToQuery(state,
                         addRangeTableEntryForValues(state, list_make1(row), types, typmods, collations,
                                                     makeAlias("keys", names), false, true),
                         false, false, true);
        Node* condition = transformWhereClause(state, linitial_node(ResTarget, parsed->targetList)->val,
                                               EXPR_KIND_WHERE, "a predicate");
        assign_expr_collations(state, condition);
        return condition;
    });
}

std::string to_condition(const Rollup& rollup, const std::string& predicate) {
    const ColumnSpecs columns = columns_of(rollup.definition.table);
    Node* tree = nullptr;
    // Names are the caller's, and constants mean what they do in the rollup's query.
    pg::with_settings(rollup.definition.options.settings, [&] { tree = analyse_condition(predicate, columns); });
    tree = pg::rewrite(tree, [&](Node* node, int) -> Node* {
        if (IsA(node, SubLink) || analyze::purity_of(node).kind != analyze::Purity::pure) {
            refuse_predicate("the predicate must be immutable, and hold no subquery", rollup);
        }
        // Nothing would notice if a user's function were redefined, and sealed rows would be lost.
        for (const Oid function : analyze::functions_of(node)) {
            if (pg::is_builtin(function) || !analyze::extension_of(function).empty()) continue;
            refuse_predicate(
                fmt::format("the predicate must not call {}, whose body may change", pg::function_sql(function)),
                rollup);
        }
        if (core::holds(makers_of_values, nodeTag(node))) require_harmless_type(rollup, columns, pg::type_of(node));
        auto* var = PG_AS(Var, node);
        if (var == nullptr) return nullptr;
        const auto key = std::ranges::find(rollup.keys, var->varattno - 1);
        if (key == rollup.keys.end()) {
            refuse_predicate(fmt::format(R"("{}" is not a group key of rollup "{}")",
                                         var->varattno > 0 ? columns[var->varattno - 1].name : "*", rollup.name()),
                             rollup);
        }
        return pg::node(pg::call(makeVar, 1, static_cast<AttrNumber>(key - rollup.keys.begin() + 1), var->vartype,
                                 var->vartypmod, var->varcollid, 0));
    });
    return analyze::expression_sql(tree, SealKeys::name);
}

}  // namespace rollup::catalog
