#include "catalog/seals.h"

#include "analyze/facts/purity.h"
#include "catalog/control.h"
#include "catalog/triggers.h"
#include "pg/nodes.h"
#include "pg/select.h"
#include "pg/spi.h"

namespace rollup::catalog {
namespace {

std::string key_name(size_t number) { return fmt::format("_k{}", number); }

// The expression as WHERE of a query whose FROM is one row with these columns.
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

[[noreturn]] void refuse_predicate(const std::string& text, const Rollup& rollup) {
    const auto keys = core::each(rollup.keys, [&](int position) { return rollup.result.names[position]; });
    pg::fail(ERRCODE_INVALID_PARAMETER_VALUE,
             {text, "",
              keys.empty() ? "The rollup has no keys, so use 'true'."
                           : "Compare constants with the keys: " + core::commas(keys) + "."});
}

// Any other node takes its type from one of these, or from a key.
constexpr std::array makers_of_values{T_Const,       T_FuncExpr,        T_CoerceToDomain, T_CoerceViaIO,
                                      T_RelabelType, T_ArrayCoerceExpr, T_ArrayExpr,      T_RowExpr};

// A value of a domain runs its checks, also inside an array, a row or a range, and predicates run as the owner.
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

Oid ensure_seals_table(const Rollup& rollup) {
    if (rollup.seals != InvalidOid) return rollup.seals;
    const ColumnSpecs columns{{"predicate", TEXTOID}, {"condition", TEXTOID}, {"sealed_at", TIMESTAMPTZOID}};
    const Oid table = make_hidden(rollup.definition, seals_suffix, RELKIND_RELATION, columns);
    ensure_guard(table);
    pg::call(CacheInvalidateRelcacheByRelid, rollup.definition.table);
    return table;
}

void write_seals(const Rollup& rollup, const std::string& statement) {
    own_ddl_as(rollup.definition.owner, [&] { pg::execute(statement); });
    note_new_seals(rollup.definition.table);
    // A plan that reads groups from NAME has the seals in it.
    if (rollup.analysis.result_stage) pg::call(CacheInvalidateRelcacheByRelid, rollup.definition.table);
}

}  // namespace

Oid find_seals_table(const Definition& rollup) {
    const Oid table = pg::find_relation(pg::find_schema(data_schema), rollup.hidden_name(seals_suffix));
    // Its conditions run as the owner, and a role that may restore dumps could make a relation of this name.
    const auto facts = pg::relation_facts(table);
    return facts && facts->kind == RELKIND_RELATION && facts->owner == rollup.owner ? table : InvalidOid;
}

std::vector<Seal> read_seals(const Definition& rollup, Oid seals_table) {
    std::vector<Seal> seals;
    if (seals_table == InvalidOid) return seals;
    as_owner(rollup, [&] {
        pg::Workspace workspace;
        const std::string sql =
            "SELECT coalesce(predicate::text, ''), coalesce(condition::text, 'true'), sealed_at::timestamptz FROM "
            "ONLY " +
            pg::relation_sql(seals_table) + " ORDER BY 3";
        pg::run({sql}, workspace).each([&](TupleTableSlot* row) {
            seals.push_back({pg::to_string(row->tts_values[0]), pg::to_string(row->tts_values[1]),
                             DatumGetTimestampTz(row->tts_values[2])});
        });
        workspace.close();
    });
    return seals;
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
        // Nothing would notice if such a function changed its mind, and sealed rows would be lost.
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
    return analyze::expression_sql(tree, key_name);
}

Node* parse_condition(const Rollup& rollup, const std::string& condition) {
    const ColumnSpecs all = columns_of(rollup.definition.table);
    ColumnSpecs keys;
    for (const int position : rollup.keys) keys.emplace_back(all[position]).name = key_name(keys.size() + 1);
    return analyse_condition(condition, keys);
}

void add_seal(const Rollup& rollup, const std::string& predicate) {
    const std::string checked = to_condition(rollup, predicate);
    // A predicate that raises an error would fail every later refresh.
    as_owner(rollup.definition, [&] {
        pg::without_forced_row_security([&] {
            pg::execute("SELECT count(*) FROM " + rows_where(rollup, "ONLY " + rollup.result.sql, checked) + " sealed");
        });
    });
    const std::string condition = pg::quote_text(checked);
    const std::string table = pg::relation_sql(ensure_seals_table(rollup));
    write_seals(rollup, fmt::format("INSERT INTO {0} SELECT {1}, {2}, clock_timestamp() WHERE NOT EXISTS (SELECT FROM "
                                    "{0} WHERE condition = {2})",
                                    table, pg::quote_text(predicate), condition));
}

void remove_seals(const Rollup& rollup, const std::string& predicate) {
    const std::string opened = to_condition(rollup, predicate);
    if (opened == "true" && rollup.seals != InvalidOid)
        return write_seals(rollup, "DELETE FROM " + pg::relation_sql(rollup.seals));
    core::Strings gone{"NULL"};
    core::Strings narrowed{"NULL"};
    const std::vector<Seal> seals = read_seals(rollup.definition, rollup.seals);
    as_owner(rollup.definition, [&] {
        const auto terms = [&](const std::string& condition) {
            Node* tree = parse_condition(rollup, condition);
            return pg::call(
                [&] { return make_ands_implicit(reinterpret_cast<Expr*>(eval_const_expressions(nullptr, tree))); });
        };
        List* opening = terms(opened);
        for (const Seal& seal : seals) {
            List* sealing = terms(seal.condition);
            if (seal.condition == opened || pg::call(predicate_implied_by, opening, sealing, false)) {
                gone.push_back(pg::quote_text(seal.condition));
            } else if (!pg::call(predicate_refuted_by, opening, sealing, true)) {
                narrowed.push_back(pg::quote_text(seal.condition));
            }
        }
    });
    if (seals.empty()) return;
    write_seals(
        rollup,
        fmt::format("DELETE FROM {0} WHERE condition IN ({1}); UPDATE {0} SET predicate = format({2}, predicate, {3}),"
                    " condition = format({2}, condition, {4}) WHERE condition IN ({5})",
                    pg::relation_sql(rollup.seals), core::commas(gone), "'(%s) AND (%s) IS NOT TRUE'",
                    pg::quote_text(predicate), pg::quote_text(opened), core::commas(narrowed)));
}

void remove_all_seals(const Definition& rollup) { remove_seals(*open_rollup(rollup.table), "true"); }

std::string rows_where(size_t width, const std::vector<int>& keys, const std::string& relation,
                       const std::string& condition) {
    core::Strings columns;
    while (columns.size() < width) {
        const auto key = std::ranges::find(keys, static_cast<int>(columns.size()));
        columns.push_back(key != keys.end() ? key_name(key - keys.begin() + 1) : fmt::format("_m{}", columns.size()));
    }
    return core::nested(core::select(
        {"*"}, relation + " groups" + (columns.empty() ? "" : " (" + core::commas(columns) + ")"), condition));
}

std::string rows_where(const Rollup& rollup, const std::string& relation, const std::string& condition) {
    return rows_where(rollup.result.names.size(), rollup.keys, relation, condition);
}

std::string sealed_rows(const Definition& rollup, const std::vector<int>& keys) {
    const std::vector<Seal> seals = read_seals(rollup, find_seals_table(rollup));
    if (seals.empty()) return "";
    return rows_where(columns_of(rollup.table).size(), keys, "ONLY " + pg::relation_sql(rollup.table), any_seal(seals));
}

std::string any_seal(const std::vector<Seal>& seals) {
    return "(" + core::any_of(core::each(seals, [](const Seal& seal) { return seal.condition; })) + ") IS TRUE";
}

}  // namespace rollup::catalog
