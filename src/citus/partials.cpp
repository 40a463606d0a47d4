#include "citus/partials.h"

#include "analyze/translate/aggregates.h"
#include "citus/locality.h"
#include "pg/catalog.h"
#include "pg/queries.h"

namespace rollup::citus {
namespace {

struct Recipe {
    core::Strings parts;  // aggregates over the arguments a and b. An empty one stands for the call itself
    std::string merge;    // over p0, p1 and so on
};

// The sums are exact, so nothing cancels. A float goes through text, since its cast keeps only 15 digits.
std::optional<Recipe> variance_recipe(const std::string& name, bool is_float) {
    if (!name.starts_with("var") && !name.starts_with("stddev")) return std::nullopt;
    const std::string x = is_float ? "a::float8::text::numeric" : "a::numeric";
    const std::string variance =
        fmt::format("rollup.numeric_variance(sum(p0)::bigint, {}, sum(p1), sum(p2))", name.ends_with("_pop") ? 0 : 1);
    return Recipe{{"count(a)", fmt::format("sum({})", x), fmt::format("sum({0} * {0})", x)},
                  name.starts_with("var") ? variance
                  : is_float              ? "sqrt(" + variance + "::float8)"
                                          : "rollup.root(" + variance + ")"};
}

std::optional<Recipe> recipe_for(const Aggref* call) {
    const core::Call known = analyze::identify(call);
    const std::string& name = known.known_as;
    const bool is_float = known.operand == core::floating;
    const std::string sum = is_float ? "sum(a::float8)" : "sum(a)";
    if (name == "count" || name == "regr_count") return Recipe{{""}, "coalesce(sum(p0), 0)"};
    if (name == "sum") return Recipe{{sum}, "sum(p0)"};
    if (name == "avg") return Recipe{{sum, "count(a)"}, "sum(p0) / nullif(sum(p1), 0)"};
    if ((name == "rollup.first" || name == "rollup.last") && list_length(call->aggargtypes) == 2)
        return Recipe{{"", name + "(b, b)"}, name + "(p0, p1)"};
    if (auto recipe = variance_recipe(name, is_float)) return recipe;
    const std::string reroll = core::facts_of(core::find_rule(known)).reroll;
    if (reroll.empty()) return std::nullopt;
    const std::string schema =
        pg::quote_name(pg::call([&] { return get_namespace_name(get_func_namespace(call->aggfnoid)); }));
    return Recipe{{""}, fmt::format(fmt::runtime(reroll), fmt::arg("column", "p0"), fmt::arg("schema", schema))};
}

Node* by_recipe(const Aggref* call, const Recipe& recipe, const PartColumns& columns) {
    pg::NamedTrees arguments;
    for (Node* argument : analyze::arguments_of(call))
        arguments.emplace_back(std::string(1, "abc"[std::min<size_t>(arguments.size(), 2)]), argument);
    pg::NamedTrees parts;
    for (const std::string& sql : recipe.parts) {
        Aggref* part = sql.empty() ? pg::copy(call) : castNode(Aggref, pg::parse_expression(sql, arguments));
        part->aggfilter = call->aggfilter;
        parts.emplace_back(fmt::format("p{}", parts.size()), columns.measure(pg::node(part)));
    }
    Node* merged = pg::parse_expression(recipe.merge, parts);
    return pg::call(coerce_to_target_type, nullptr, merged, pg::type_of(merged), call->aggtype, -1, COERCION_EXPLICIT,
                    COERCE_EXPLICIT_CAST, -1);
}

// The shards group by the values too, and the coordinator makes the same call of what they send.
Node* by_distinct_values(const Aggref* call, const PartColumns& columns) {
    Aggref* merged = pg::copy(call);
    Node* filter = pg::node(merged->aggfilter);
    for (TargetEntry* argument : pg::items<TargetEntry>(merged->args)) {
        Node* value = pg::node(argument->expr);
        if (IsA(value, Const)) continue;
        if (filter != nullptr) value = pg::parse_expression("CASE WHEN f THEN a END", {{"f", filter}, {"a", value}});
        argument->expr = reinterpret_cast<Expr*>(columns.key(value));
    }
    if (filter != nullptr) merged->aggfilter = reinterpret_cast<Expr*>(columns.key(filter));
    // A part without keys would have a row even for a shard that has none, so it gets a constant key.
    if (!pg::contains(merged, [](Node* node, int) { return IsA(node, Var); }))
        columns.key(pg::make_constant(BOOLOID, BoolGetDatum(true)));
    return pg::node(merged);
}

}  // namespace

Node* merged_aggregate(const Aggref* call, bool is_on_one_shard, const PartColumns& columns) {
    const core::Call known = analyze::identify(call);
    if (call->aggdistinct != NIL && !core::ignores_copies(core::find_rule(known)) && !is_on_one_shard)
        return by_distinct_values(call, columns);
    if (const auto recipe = recipe_for(call)) return by_recipe(call, *recipe, columns);
    throw Crossing{fmt::format("{} needs all rows of a group, which lie in several shards",
                               pg::call(get_func_name, call->aggfnoid))};
}

}  // namespace rollup::citus
