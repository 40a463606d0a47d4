#include "analyze/translate/resumption.h"

namespace rollup::analyze {
namespace {

std::string filtered_window(const std::string& filter, const std::string& over) {
    return (filter.empty() ? "" : " FILTER (WHERE " + filter + ")") + over;
}

// In an empty frame rollup.resume is never called, and so cannot return the initial state. The CASE does.
std::string through_steps(const Running& total, const std::string& is_seed, const std::string& seed,
                          const std::string& window) {
    return fmt::format("CASE WHEN count(*){0} = 0 THEN {1} ELSE rollup.resume({2}, {1}, {3}, {4}, {5}){0} END", window,
                       total.initial, total.function, is_seed, seed, total.value);
}

// Whether rollup.resume may call the function: anybody may execute it, and it does not expect an aggregate's context,
// as C code from outside the server may.
bool can_stand_alone(Oid function) {
    HeapTuple row = pg::cached_row(PROCOID, function);
    const Oid language = pg::row_of<Form_pg_proc>(row)->prolang;
    return pg::call([&] { return heap_attisnull(row, Anum_pg_proc_proacl, nullptr); }) &&
           pg::row_of<Form_pg_proc>(row)->provariadic == InvalidOid &&
           (pg::is_builtin(function) || (language != ClanguageId && language != INTERNALlanguageId));
}

// Any aggregate whose state a table can hold.
std::optional<Resumption> by_own_state(const WindowCall& call) {
    const Oid collation = call.function->inputcollid;
    if (!call.function->winagg || call.arguments.empty() ||
        (collation != InvalidOid && collation != DEFAULT_COLLATION_OID))
        return std::nullopt;
    HeapTuple row = pg::cached_row(AGGFNOID, call.function->winfnoid);
    const auto* aggregate = pg::row_of<Form_pg_aggregate>(row);
    std::vector<Oid> types = core::each(call.arguments, pg::type_of);
    const Oid state = pg::call(resolve_aggregate_transtype, call.function->winfnoid, aggregate->aggtranstype,
                               types.data(), static_cast<int>(types.size()));
    const auto is_plain = [](Oid type) {
        return !core::holds(std::array{TYPTYPE_PSEUDO, TYPTYPE_DOMAIN}, pg::call(get_typtype, type));
    };
    const Oid final = aggregate->aggfinalfn;
    if (!is_plain(state) || !std::ranges::all_of(types, is_plain) || !can_stand_alone(aggregate->aggtransfn) ||
        (final != InvalidOid && (aggregate->aggfinalextra || !can_stand_alone(final))))
        return std::nullopt;

    bool is_null = false;
    const Datum initial =
        pg::call(SysCacheGetAttr, int{AGGFNOID}, row, AttrNumber{Anum_pg_aggregate_agginitval}, &is_null);
    const core::Strings values = core::each(call.arguments, [](Node* argument) {
        return fmt::format("({})::{}", Builder::render(argument).sql, pg::type_sql(pg::type_of(argument)));
    });
    Resumption how{{{pg::quote_text(pg::call(format_procedure_qualified, aggregate->aggtransfn)) + "::regprocedure",
                     core::commas(values), state, pg::call(get_typcollation, state), "",
                     (is_null ? "NULL" : pg::quote_text(pg::to_string(initial))) + "::" + pg::type_sql(state)}}};
    if (final != InvalidOid)
        how.finish = [name = pg::function_sql(final)](const core::Strings& all) { return name + "(" + all[0] + ")"; };
    return how;
}

}  // namespace

std::string Running::fresh(const std::string& filter, const std::string& over) const {
    if (!initial.empty()) return through_steps(*this, "false", initial, filtered_window(filter, over));
    return function + "(" + value + more_arguments + ")" + filtered_window(filter, over);
}

std::string Running::resumed(ColumnId state, const std::string& filter, const std::string& over) const {
    const std::string seed = core::OrderedWindow::seed;
    const std::string stored = core::column::old + core::name(state);
    const std::string window = filtered_window(filter.empty() ? "" : core::any_of({seed, filter}), over);
    if (!initial.empty()) return through_steps(*this, seed, stored, window);
    const bool counts = function == "count";
    const std::string sql = fmt::format("{}(CASE WHEN {} THEN {} ELSE {} END{}){}", counts ? "sum" : function, seed,
                                        stored, counts ? "num_nonnulls(" + value + ")" : value, more_arguments, window);
    if (counts) return "coalesce(" + sql + ", 0)::bigint";
    return type == INT8OID ? "(" + sql + ")::bigint" : sql;
}

std::optional<Resumption> resumption_of(const WindowCall& call) {
    const std::string value = call.arguments.empty() ? "1" : Builder::render(call.arguments[0]).sql;
    const Running count{"count", value, INT8OID};
    const Oid type = call.function->wintype;
    if (call.is({"count"})) return Resumption{{count}};
    if (call.is({"sum", "min", "max", "bool_and", "bool_or", "every", "bit_and", "bit_or", "bit_xor", "string_agg",
                 "first_value", "last_value"})) {
        const std::string more = call.arguments.size() > 1 ? ", " + Builder::render(call.arguments[1]).sql : "";
        return Resumption{{{pg::function_sql(call.function->winfnoid), value, type, call.function->wincollid, more}}};
    }
    const std::string cast = fmt::format("({})::{}", value, pg::type_sql(type));
    if (call.is({"avg"})) {
        // The server's own sum for an average starts from 0, and so is never -0.
        return Resumption{{{"sum", cast, type}, count}, [type](const core::Strings& all) {
                              return fmt::format("({}{}) / {}", type == FLOAT8OID ? "0 + " : "", all[0], all[1]);
                          }};
    }
    const bool is_root = call.is({"stddev", "stddev_samp", "stddev_pop"});
    if (type != NUMERICOID || !(is_root || call.is({"variance", "var_samp", "var_pop"}))) return by_own_state(call);
    const int lost = call.is({"stddev_pop", "var_pop"}) ? 0 : 1;
    return Resumption{{count, {"sum", cast, type}, {"sum", cast + " * " + cast, type}},
                      [is_root, lost](const core::Strings& all) {
                          return fmt::format("{}(rollup.numeric_variance({}, {}, {}, {}))",
                                             is_root ? "rollup.root" : "", all[0], lost, all[1], all[2]);
                      }};
}

}  // namespace rollup::analyze
