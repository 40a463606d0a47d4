#include "analyze/translate/aggregates.h"

#include "analyze/facts/purity.h"
#include "analyze/translate/deparse.h"
#include "analyze/translate/first_rows.h"

namespace rollup::analyze {
namespace {

core::Operand operand_of(const Aggref* call) {
    return call->aggargtypes == NIL ? core::none : analyze::operand_of(linitial_oid(call->aggargtypes));
}

}  // namespace

core::Operand operand_of(Oid type) {
    type = pg::call(getBaseType, type);
    switch (type) {
        case INT2OID:
        case INT4OID:
            return core::small_integer;
        case INT8OID:
            return core::big_integer;
        case NUMERICOID:
            return core::numeric;
        case FLOAT4OID:
        case FLOAT8OID:
            return core::floating;
        case MONEYOID:
            return core::money;
        case INTERVALOID:
            return core::interval;
        case BITOID:
        case VARBITOID:
            return core::bit_string;
        default:
            return pg::call(get_array_type, type) == InvalidOid ? core::array : core::other;
    }
}

std::vector<Node*> arguments_of(const Aggref* call) {
    std::vector<Node*> arguments;
    for (const TargetEntry* argument : pg::items<TargetEntry>(call->args)) {
        if (!argument->resjunk) arguments.push_back(pg::node(argument->expr));
    }
    return arguments;
}

std::optional<bool> is_descending(Node* key, const SortGroupClause* clause) {
    const TypeCacheEntry* usual =
        pg::call(lookup_type_cache, pg::call(getBaseType, pg::type_of(key)), TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
    if (clause->sortop != usual->lt_opr && clause->sortop != usual->gt_opr) return std::nullopt;
    return clause->sortop == usual->gt_opr;
}

core::Call identify(const Aggref* call) {
    core::Call known{"", operand_of(call)};
    if (call->aggkind != AGGKIND_NORMAL) return known;
    const std::string name = pg::call(get_func_name, call->aggfnoid);
    if (pg::is_builtin(call->aggfnoid)) {
        known.known_as = name;
    } else if (const std::string extension = extension_of(call->aggfnoid); !extension.empty()) {
        if (extension != "rollup" || !value_and_sort_keys(call).empty()) known.known_as = extension + "." + name;
    }
    return known;
}

Treatment treatment_of(const Aggref* call) {
    const core::Call known = identify(call);
    const core::MeasureRule& rule = core::find_rule(known);
    const bool ignores_copies = core::ignores_copies(rule);
    if (call->aggdistinct == NIL || ignores_copies) return {rule, false};
    if (core::follows_distinct_values(rule)) return {rule, true};
    return {core::recompute_rule(), false};
}

bool has_certain_values(const Builder& builder, const Aggref* call) {
    if (call->aggfilter != nullptr || call->aggdistinct != NIL || list_length(call->args) != 1) return false;
    Node* argument = arguments_of(call)[0];
    const auto column = column_of(argument);
    if (!column || !builder.plan.columns[*column].not_null) return false;
    if (operand_of(call) != core::numeric || call->aggfnoid == F_COUNT_ANY) return true;
    const Builder::Origin& origin = builder.origin(column_of(builder.definition(argument)).value());
    return origin.relation != InvalidOid &&
           pg::OpenRelation(origin.relation, AccessShareLock).attribute(origin.attribute)->atttypmod >= 0;
}

std::string value_for_no_rows(Aggref* call) {
    const std::string name = identify(call).known_as;
    if (name == "count" || name == "regr_count") return "0";
    if (pg::is_builtin(call->aggfnoid) && call->aggkind != AGGKIND_HYPOTHETICAL) return "";
    Node* blank = pg::rewrite(call, [](Node* node, int) { return column_of(node) ? make_null_like(node) : nullptr; });
    return "(SELECT " + Builder::render(blank).sql + " WHERE false)";
}

core::Call describe_call(Aggref* call) {
    core::Call described = identify(call);
    described.arguments = core::each(arguments_of(call), Builder::render);
    for (const TargetEntry* argument : pg::items<TargetEntry>(call->args)) {
        described.inputs.push_back(Builder::render(pg::node(argument->expr)).sql);
    }
    if (core::picks_a_row(core::find_rule(described))) {
        for (const auto& [field, direction] : value_and_sort_keys(call)) {
            const Oid type = pg::type_of(field);
            described.leading.push_back({Builder::render(field).sql, Builder::describe(type, pg::collation_of(field)),
                                         direction, operand_of(type) != core::array});
        }
    }
    if (call->aggfilter != nullptr) described.filter = Builder::render(pg::node(call->aggfilter));
    described.result = Builder::describe(call->aggtype, call->aggcollid);
    described.schema = pg::quote_name(pg::call([&] { return get_namespace_name(get_func_namespace(call->aggfnoid)); }));
    Aggref* unfiltered = pg::copy(call);
    unfiltered->aggfilter = nullptr;
    described.whole = Builder::render(pg::node(unfiltered)).sql;
    const core::ColumnSet reads = columns_in(call);
    described.reads = {reads.begin(), reads.end()};
    return described;
}

}  // namespace rollup::analyze
