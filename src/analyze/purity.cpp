#include "analyze/purity.h"

#include "pg/catalog.h"
#include "pg/nodes.h"

namespace rollup::analyze {
namespace {

// The built-in functions that are stable only because they depend on settings or on a type's output function.
bool depends_on_settings_alone(std::string_view name) {
    constexpr std::array prefixes{"date", "time", "interval_", "json", "to_json", "to_ts", "ts_", "xml", "array_to_"};
    constexpr std::array names{"anytextcat",       "textanycat",
                               "concat",           "concat_ws",
                               "format",           "convert",
                               "convert_from",     "convert_to",
                               "extract",          "generate_series",
                               "in_range",         "length",
                               "make_timestamptz", "money",
                               "numeric",          "overlaps",
                               "phraseto_tsquery", "plainto_tsquery",
                               "quote_literal",    "quote_nullable",
                               "row_to_json",      "to_char",
                               "to_date",          "to_number",
                               "to_timestamp",     "websearch_to_tsquery",
                               "pg_typeof",        "pg_collation_for"};
    if (name.ends_with("_in") || name.ends_with("_out")) return true;
    return std::ranges::any_of(prefixes, [&](const char* prefix) { return name.starts_with(prefix); }) ||
           std::ranges::any_of(names, [&](const char* known) { return name == known; });
}

Purity purity_of_function(Oid function) {
    const auto* row = pg::row_of<Form_pg_proc>(pg::cached_row(PROCOID, function));
    const std::string name = NameStr(row->proname);
    if (row->prokind == PROKIND_AGGREGATE && !pg::is_builtin(function)) {
        // An aggregate's own volatility is a dummy. Steps written in C are taken to read no table.
        const auto* steps = pg::row_of<Form_pg_aggregate>(pg::cached_row(AGGFNOID, function));
        for (const Oid step : {steps->aggtransfn, steps->aggfinalfn}) {
            if (step == InvalidOid || purity_of_function(step).kind == Purity::pure) continue;
            if (pg::row_of<Form_pg_proc>(pg::cached_row(PROCOID, step))->prolang == ClanguageId) continue;
            if (pg::call(func_volatile, step) == PROVOLATILE_VOLATILE) continue;
            return purity_of_function(step);
        }
        return {};
    }
    if (row->provolatile == PROVOLATILE_IMMUTABLE) return {};
    if (!pg::is_builtin(function)) {
        if (row->provolatile == PROVOLATILE_VOLATILE) return {Purity::is_volatile, pg::quote_name(name)};
        return {Purity::unwatched, fmt::format("the stable function {}() may read tables that cannot be watched; "
                                               "declare it IMMUTABLE if it reads none",
                                               pg::quote_name(name))};
    }
    if (function == F_NOW || function == F_TRANSACTION_TIMESTAMP) return {Purity::clock};
    const bool other_clock = name == "statement_timestamp" || name == "clock_timestamp" || name == "timeofday" ||
                             (name == "age" && row->pronargs == 1);
    if (other_clock) return {Purity::unwatched, name + "() reads the clock; compare a column with now() instead"};
    if (row->provolatile == PROVOLATILE_VOLATILE) return {Purity::is_volatile, name};
    if (name == "age" || depends_on_settings_alone(name)) return {};
    return {Purity::unwatched, name + "() depends on the state of the server, which cannot be watched"};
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

Purity purity_of(Node* node) {
    if (const auto* value = PG_AS(SQLValueFunction, node)) {
        if (value->type != NAMEOID) return {Purity::clock};
        return {Purity::unwatched, "the current role, schema or database cannot be watched"};
    }
    for (const Oid function : functions_of(node)) {
        if (Purity purity = purity_of_function(function); purity.kind != Purity::pure) return purity;
    }
    return {};
}

bool has(void* tree, Purity::Kind kind) {
    return pg::contains(tree, [&](Node* node, int) { return purity_of(node).kind == kind; });
}

std::optional<std::string> volatile_function(void* tree) {
    std::optional<std::string> name;
    pg::contains(tree, [&](Node* node, int) {
        if (const Purity purity = purity_of(node); purity.kind == Purity::is_volatile) name = purity.reason;
        return name.has_value();
    });
    return name;
}

std::string extension_of(Oid function) {
    const Oid extension = pg::call(getExtensionOfObject, ProcedureRelationId, function);
    return extension == InvalidOid ? "" : pg::call(get_extension_name, extension);
}

}  // namespace rollup::analyze
