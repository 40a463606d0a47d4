#include "analyze/facts/purity.h"

#include "analyze/facts/builtins.h"
#include "analyze/facts/conversions.h"
#include "core/sql.h"
#include "pg/abbreviations.h"
#include "pg/catalog.h"
#include "pg/nodes.h"
#include "pg/sql_json.h"

namespace rollup::analyze {
namespace {

// The kinds of node that do nothing but what functions_of() and conversions_of() find in them.
constexpr std::array known_nodes{T_Query,
                                 T_List,
                                 T_RangeTblEntry,
                                 T_RangeTblRef,
                                 T_RangeTblFunction,
                                 T_TableFunc,
                                 T_FromExpr,
                                 T_JoinExpr,
                                 T_TargetEntry,
                                 T_SetOperationStmt,
                                 T_CommonTableExpr,
                                 T_CTESearchClause,
                                 T_CTECycleClause,
                                 T_WindowClause,
                                 T_SortGroupClause,
                                 T_Var,
                                 T_Const,
                                 T_Param,
                                 T_Aggref,
                                 T_GroupingFunc,
                                 T_WindowFunc,
                                 T_FuncExpr,
                                 T_NamedArgExpr,
                                 T_OpExpr,
                                 T_DistinctExpr,
                                 T_NullIfExpr,
                                 T_ScalarArrayOpExpr,
                                 T_RowCompareExpr,
                                 T_BoolExpr,
                                 T_SubLink,
                                 T_SubscriptingRef,
                                 T_FieldSelect,
                                 T_RelabelType,
                                 T_CoerceViaIO,
                                 T_ArrayCoerceExpr,
                                 T_ConvertRowtypeExpr,
                                 T_CoerceToDomain,
                                 T_CollateExpr,
                                 T_CaseExpr,
                                 T_CaseWhen,
                                 T_CaseTestExpr,
                                 T_ArrayExpr,
                                 T_RowExpr,
                                 T_CoalesceExpr,
                                 T_MinMaxExpr,
                                 T_XmlExpr,
                                 T_NullTest,
                                 T_BooleanTest};

constexpr std::array clock_values{SVFOP_CURRENT_DATE,      SVFOP_CURRENT_TIME,        SVFOP_CURRENT_TIME_N,
                                  SVFOP_CURRENT_TIMESTAMP, SVFOP_CURRENT_TIMESTAMP_N, SVFOP_LOCALTIME,
                                  SVFOP_LOCALTIME_N,       SVFOP_LOCALTIMESTAMP,      SVFOP_LOCALTIMESTAMP_N};

// A JSON path that compares times with and without a zone gives the latter the offset that the zone has today.
Purity purity_of_paths(const std::vector<Node*>& paths, const std::vector<Node*>& variables) {
    const auto may_make_zoned_time = [](Node* path) {
        const auto* constant = PG_AS(Const, path);
        if (constant == nullptr) return true;
        if (constant->constisnull) return false;
        const std::string_view text = pg::call(OidOutputFunctionCall, Oid{F_JSONPATH_OUT}, constant->constvalue);
        return text.find(".datetime(") != std::string_view::npos || text.find(".time_tz(") != std::string_view::npos;
    };
    const auto is_zoned_time = [](Node* value) { return pg::call(getBaseType, pg::type_of(value)) == TIMETZOID; };
    if (std::ranges::none_of(paths, may_make_zoned_time) && std::ranges::none_of(variables, is_zoned_time)) return {};
    return {Purity::unwatched, "a JSON path may give a time of day today's offset from UTC"};
}

Purity purity_of_function(Oid function, Node* call);

// An aggregate's declared volatility is a dummy, so its steps are checked. A volatile step is fine: its result is
// stored with the group.
Purity purity_of_aggregate(Oid function) {
    const auto* steps = pg::row_of<Form_pg_aggregate>(pg::cached_row(AGGFNOID, function));
    for (const Oid step : {steps->aggtransfn, steps->aggfinalfn, steps->aggcombinefn, steps->aggmtransfn,
                           steps->aggminvtransfn, steps->aggmfinalfn}) {
        if (step == InvalidOid) continue;
        if (Purity purity = purity_of_function(step, nullptr); purity.kind == Purity::unwatched) return purity;
    }
    return {};
}

bool reads_pinned_setting(Oid function, Node* call) {
    if (call == nullptr || (function != F_CURRENT_SETTING_TEXT && function != F_CURRENT_SETTING_TEXT_BOOL))
        return false;
    const auto* name = PG_AS(Const, pg::without_relabel(operands_of(call).at(0)));
    return name != nullptr && !name->constisnull && std::ranges::any_of(pinned_settings, [&](const char* pinned) {
               return pg_strcasecmp(pg::to_string(name->constvalue).c_str(), pinned) == 0;
           });
}

// `call` is null for an aggregate's step, whose arguments are not to be seen.
Purity purity_of_function(Oid function, Node* call) {
    const auto* row = pg::row_of<Form_pg_proc>(pg::cached_row(PROCOID, function));
    const std::string name = NameStr(row->proname);
    if (!pg::is_builtin(function)) {
        if (row->prokind == PROKIND_AGGREGATE) return purity_of_aggregate(function);
        if (row->provolatile == PROVOLATILE_IMMUTABLE) return {};
        if (row->provolatile == PROVOLATILE_VOLATILE) return {Purity::is_volatile, pg::quote_name(name)};
        return {Purity::unwatched, fmt::format("the stable function {}() may read tables that cannot be watched; "
                                               "declare it IMMUTABLE if it reads none",
                                               pg::quote_name(name))};
    }
    if (reads_pinned_setting(function, call)) return {};
    const std::optional<Behaviour> behaviour = listed_behaviour(function);
    const bool needs_call = behaviour == Behaviour::parses || behaviour == Behaviour::json_path;
    if (behaviour ? needs_call && call == nullptr : row->provolatile != PROVOLATILE_IMMUTABLE)
        return {Purity::unwatched, name + "() depends on the state of the server, which cannot be watched"};
    if (behaviour == Behaviour::now) return {Purity::clock};
    if (behaviour == Behaviour::other_clock) return {Purity::unwatched, name + "() reads the clock"};
    if (behaviour == Behaviour::fresh_value) return {Purity::is_volatile, name};
    if (behaviour != Behaviour::json_path) return {};
    // Named arguments may come in any order.
    std::vector<Node*> paths = operands_of(call);
    std::erase_if(paths, [](Node* operand) { return pg::type_of(operand) != JSONPATHOID; });
    return purity_of_paths(paths, {});
}

// The zone is the last of the arguments that are text.
Dependence settings_of_named_zone(Node* call) {
    if (!pg::abbreviations_follow_zone) return Dependence::abbreviations;
    std::vector<Node*> texts = operands_of(call);
    std::erase_if(texts, [](Node* operand) { return pg::type_of(operand) != TEXTOID; });
    const auto* zone = texts.empty() ? nullptr : PG_AS(Const, texts.back());
    // Even two zones with one fixed offset may differ in their abbreviations.
    return zone != nullptr && !zone->constisnull && is_full_zone_name(pg::to_string(zone->constvalue))
               ? Dependence::abbreviations
               : Dependence::all_settings;
}

Dependence settings_of_function(Oid function, Node* call) {
    // A user's function may be labelled immutable and still read a setting.
    if (!pg::is_builtin(function)) return Dependence::all_settings;
    const std::optional<Behaviour> behaviour = listed_behaviour(function);
    if (behaviour == Behaviour::zone) return Dependence::time_zone;
    if (behaviour == Behaviour::named_zone) return settings_of_named_zone(call);
    const auto* row = pg::row_of<Form_pg_proc>(pg::cached_row(PROCOID, function));
    // So may the server's own output functions, as float8out does.
    return behaviour || row->provolatile != PROVOLATILE_IMMUTABLE || row->prorettype == CSTRINGOID
               ? Dependence::all_settings
               : Dependence::none;
}

// The functions that a cast through text calls are judged by its types.
std::vector<Oid> named_functions(Node* node) {
    return IsA(node, CoerceViaIO) ? std::vector<Oid>{} : functions_of(node);
}

}  // namespace

std::vector<Oid> functions_of(Node* node) {
    std::vector<Oid> found;
    if (const auto* compare = PG_AS(RowCompareExpr, node)) {
        for (const Oid op : pg::items<Oid>(compare->opnos)) found.push_back(pg::call(get_opcode, op));
        return found;
    }
    // No other node calls more than two.
    struct Found {
        std::array<Oid, 2> functions;
        size_t count;
    } collected{};
    const auto collect = [](Oid function, void* context) {
        auto& into = *static_cast<Found*>(context);
        into.functions[into.count++ % 2] = function;
        return false;
    };
    pg::call([&] { check_functions_in_node(node, collect, &collected); });
    return {collected.functions.begin(), collected.functions.begin() + std::min<size_t>(collected.count, 2)};
}

std::vector<Node*> operands_of(Node* node) {
    const List* operands = NIL;
    if (const auto* call = PG_AS(FuncExpr, node)) operands = call->args;
    if (const auto* call = PG_AS(WindowFunc, node)) operands = call->args;
    if (const auto* call = PG_AS(ScalarArrayOpExpr, node)) operands = call->args;
    if (IsA(node, OpExpr) || IsA(node, DistinctExpr) || IsA(node, NullIfExpr))
        operands = reinterpret_cast<OpExpr*>(node)->args;
    const auto* aggregate = PG_AS(Aggref, node);
    if (aggregate == nullptr) return pg::items<Node>(operands);
    std::vector<Node*> values = pg::items<Node>(aggregate->aggdirectargs);
    for (const TargetEntry* argument : pg::items<TargetEntry>(aggregate->args)) {
        if (!argument->resjunk) values.push_back(pg::node(argument->expr));
    }
    return values;
}

bool is_known_node(Node* node) {
    return core::holds(known_nodes, nodeTag(node)) || IsA(node, SQLValueFunction) || IsA(node, TableSampleClause) ||
           pg::json_work(node);
}

Purity purity_of(Node* node) {
    if (const auto* value = PG_AS(SQLValueFunction, node)) {
        if (core::holds(clock_values, value->op)) return {Purity::clock};
        return {Purity::unwatched, "the current role, schema or database cannot be watched"};
    }
    if (IsA(node, TableSampleClause)) return {Purity::unwatched, "TABLESAMPLE picks rows by their place on disk"};
    if (const auto json = pg::json_work(node)) {
        if (Purity purity = purity_of_paths(json->paths, json->variables); purity.kind != Purity::pure) return purity;
    } else if (!core::holds(known_nodes, nodeTag(node))) {
        return {Purity::unwatched,
                "the query holds a kind of expression that is not known to depend on its rows alone"};
    }
    for (const Oid function : named_functions(node)) {
        if (Purity purity = purity_of_function(function, node); purity.kind != Purity::pure) return purity;
    }
    for (const Conversion& conversion : conversions_of(node)) {
        if (std::string reason = why_unwatched(conversion); !reason.empty()) return {Purity::unwatched, reason};
    }
    return {};
}

Dependence settings_of(Node* node) {
    if (!core::holds(known_nodes, nodeTag(node)) || IsA(node, CoerceViaIO) || IsA(node, XmlExpr) ||
        IsA(node, TableFunc))
        return Dependence::all_settings;
    Dependence dependence = Dependence::none;
    for (const Oid function : functions_of(node))
        dependence = std::max(dependence, settings_of_function(function, node));
    return dependence;
}

bool is_full_zone_name(const std::string& name) {
    return name.find('/') != std::string::npos || pg_strcasecmp(name.c_str(), "UTC") == 0;
}

bool has(void* tree, Purity::Kind kind) {
    return pg::contains(tree, [&](Node* node, int) { return purity_of(node).kind == kind; });
}

bool is_moving(void* tree) {
    return pg::contains(tree, [](Node* node, int) {
        const Purity::Kind kind = purity_of(node).kind;
        return kind == Purity::clock || kind == Purity::unwatched;
    });
}

std::optional<std::string> reason_in(void* tree, Purity::Kind kind) {
    std::optional<std::string> reason;
    pg::contains(tree, [&](Node* node, int) {
        if (const Purity purity = purity_of(node); purity.kind == kind) reason = purity.reason;
        return reason.has_value();
    });
    return reason;
}

std::string extension_of(Oid function) {
    const Oid extension = pg::call(getExtensionOfObject, ProcedureRelationId, function);
    return extension == InvalidOid ? "" : pg::call(get_extension_name, extension);
}

}  // namespace rollup::analyze
