#include "rewrite/counted.h"

#include "analyze/translate/aggregates.h"
#include "analyze/translate/deparse.h"
#include "rewrite/arithmetic.h"
#include "rewrite/reroll.h"

namespace rollup::rewrite {
namespace {

// The condition for the groups that a call aggregates, or null for all. Nothing if the stage lacks some of its rows.
std::optional<Node*> wanted_groups(Keys& keys, const Aggref* call, int stage) {
    Groups& groups = keys.groups;
    Node* filter = pg::node(call->aggfilter);
    if (stage == main_stage) return keys.translate(filter);
    Node* applied = groups.placing->stored(groups.summary().counted.at(stage - 1).filter);
    if (applied != nullptr && (!pg::call(equal, applied, filter) || !groups.placing->fails_if_padded(applied)))
        return std::nullopt;
    groups.rely_on(applied);
    groups.stages.insert(stage);
    // A row that an outer join has padded has NULL for its stage number.
    Node* is_own = groups.build(fmt::format("(stage = {}) IS {}", stage, applied != nullptr ? "TRUE" : "NOT FALSE"),
                                {{"stage", groups.stage_number()}});
    if (applied != nullptr || filter == nullptr) return is_own;
    return analyze::make_case({{is_own, keys.translate(filter)}}, analyze::make_bool(false));
}

// Translates the argument of count(). A count does not show how a value is spelled, so any equal value will do.
Node* counted_value(Keys& keys, Node* value) {
    auto* row = PG_AS(RowExpr, value);
    if (row == nullptr) return keys.try_equal(value);
    RowExpr* result = pg::copy(row);
    const std::vector<Node*> fields =
        core::each(pg::items<Node>(row->args), [&](Node* field) { return keys.try_equal(field); });
    result->args = pg::list_of(fields);
    return core::holds(fields, nullptr) ? nullptr : pg::node(result);
}

}  // namespace

Node* over_values(Keys& keys, Aggref* call, int stage) {
    const core::MeasureRule& rule = core::find_rule(analyze::identify(call));
    if (call->aggdistinct == NIL && !core::ignores_copies(rule) && !core::picks_a_row(rule)) return nullptr;
    Keys all = stage == main_stage ? keys : keys.with_values_of(stage);
    Aggref* result = pg::copy(call);
    for (TargetEntry* argument : pg::items<TargetEntry>(result->args)) {
        Node* value = pg::node(argument->expr);
        value = call->aggfnoid == F_COUNT_ANY ? counted_value(all, value) : all.translate(value);
        if (value == nullptr) return nullptr;
        argument->expr = reinterpret_cast<Expr*>(value);
    }
    const std::optional<Node*> filter = wanted_groups(all, call, stage);
    return filter ? with_filter(pg::node(result), *filter) : nullptr;
}

Node* over_counted_values(Keys& keys, StoredMeasures& measures, Aggref* call, Node* fractions, int stage) {
    const std::map<Oid, const char*> formulas{
        {F_PERCENTILE_DISC_FLOAT8_ANYELEMENT, "(rollup.discrete_percentiles({}, ARRAY[fractions]))[1]"},
        {F_PERCENTILE_DISC__FLOAT8_ANYELEMENT, "rollup.discrete_percentiles({}, fractions)"},
        {F_PERCENTILE_CONT_FLOAT8_FLOAT8, "(rollup.continuous_percentiles({}, ARRAY[fractions]))[1]"},
        {F_PERCENTILE_CONT__FLOAT8_FLOAT8, "rollup.continuous_percentiles({}, fractions)"},
        {F_MODE, "rollup.commonest({})"}};
    const auto formula = formulas.find(call->aggfnoid);
    if (formula == formulas.end()) return nullptr;
    Node* argument = analyze::arguments_of(call)[0];
    const Oid type = pg::call(getBaseType, pg::type_of(argument));
    const auto descending = analyze::is_descending(argument, linitial_node(SortGroupClause, call->aggorder));
    if (analyze::operand_of(type) == core::array || !descending) return nullptr;

    Keys all = stage == main_stage ? keys : keys.with_values_of(stage);
    // The only equal floats that are spelled differently are 0 and -0, which is accepted.
    Node* value = is_float(type) ? all.try_equal(argument) : all.translate(argument);
    if (const auto cast = called_by(argument); value == nullptr && cast && cast->function == F_FLOAT8_FLOAT4) {
        if (Node* real = all.try_equal(cast->arguments[0])) value = keys.groups.build("x::float8", {{"x", real}});
    }
    const std::optional<Node*> wanted = wanted_groups(all, call, stage);
    Node* weight = measures.weight(stage);
    if (value == nullptr || !wanted || weight == nullptr) return nullptr;
    pg::NamedTrees trees{{"x", conformed(value, analyze::make_null_like(value))},
                         {"n", weight},
                         {"wanted", *wanted != nullptr ? *wanted : analyze::make_bool(true)}};
    if (fractions != nullptr) trees.emplace_back("fractions", fractions);
    const std::string sorted =
        fmt::format("ORDER BY x {}) FILTER (WHERE CASE WHEN n > 0 AND wanted THEN num_nonnulls(x) = 1 END)",
                    *descending ? "DESC" : "ASC");
    return keys.groups.build(
        fmt::format(fmt::runtime(formula->second), fmt::format("array_agg(x {0}, array_agg(n {0}", sorted)), trees);
}

}  // namespace rollup::rewrite
