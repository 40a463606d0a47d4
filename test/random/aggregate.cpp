#include "random/aggregate.h"

namespace rollup::test {
namespace {

enum Trait : unsigned {
    basic = 1,
    /// It chooses among equal values, or sorts them.
    chooses = 2,
    rounded = 4,
    /// PostgreSQL does not take it as a window function.
    no_window = 8,
    sketch = 16,
    /// For all that the extension can know, it depends on the order of its input.
    opaque = 32,
    /// It is kept in another way when its group is large.
    sized = 64,
};

struct Aggregate {
    /// {0} and {1} are arguments of the one type, and {2} is the place for FILTER and OVER.
    std::string pattern;
    Type argument;
    Type result;
    unsigned traits = 0;
};

using Aggregates = std::vector<Aggregate>;

void add_sums(Aggregates& all) {
    using enum Type;
    const auto add = [&](const std::string& name, Type argument, Type result, unsigned traits) {
        all.push_back({name + "({0}){2}", argument, result, traits});
        all.push_back({name + "(DISTINCT {0}){2}", argument, result, (traits & rounded) | chooses | no_window});
    };
    for (const Type type : {int4, int2}) add("sum", type, int8, basic);
    add("sum", int8, numeric, basic);
    for (const Type type : {numeric, money, interval}) add("sum", type, type, basic);
    for (const Type type : {int4, int2, int8, numeric}) add("avg", type, numeric, basic);
    add("avg", interval, interval, basic);
    for (const Type type : {float4, float8}) {
        add("sum", type, type, 0);
        add("avg", type, float8, rounded);
    }
}

void add_statistics(Aggregates& all) {
    using enum Type;
    for (const std::string name : {"var_pop", "var_samp", "stddev_pop", "stddev_samp"}) {
        for (const Type type : {int4, int8, numeric}) all.push_back({name + "({0}){2}", type, numeric});
        for (const Type type : {float4, float8}) all.push_back({name + "({0}){2}", type, float8, rounded});
    }
    for (const std::string name : {"covar_pop", "covar_samp", "corr", "regr_avgx", "regr_avgy", "regr_intercept",
                                   "regr_r2", "regr_slope", "regr_sxx", "regr_sxy", "regr_syy"}) {
        all.push_back({name + "({0}, {1}){2}", float8, float8, rounded});
    }
    all.push_back({"regr_count({0}, {1}){2}", float8, int8});
}

void add_extremes_and_bits(Aggregates& all) {
    using enum Type;
    for (const Type type : {int4, int2, int8, numeric, float4, float8, money, interval, text, citext, date, timestamp,
                            timestamptz, array, mood}) {
        for (const char* pattern : {"min({0}){2}", "max({0}){2}"}) all.push_back({pattern, type, type, chooses});
    }
    for (const std::string name : {"bool_and", "bool_or", "every"})
        all.push_back({name + "({0}){2}", boolean, boolean});
    for (const std::string name : {"bit_and", "bit_or", "bit_xor"}) {
        for (const Type type : {int4, int2, int8, bit}) all.push_back({name + "({0}){2}", type, type});
    }
}

void add_ranked(Aggregates& all) {
    using enum Type;
    constexpr unsigned sorts = chooses | no_window | sized;
    for (const Type type : {int4, numeric, float8, text, citext, timestamptz, uuid, mood}) {
        for (const char* pattern :
             {"mode() WITHIN GROUP (ORDER BY {0}){2}", "mode() WITHIN GROUP (ORDER BY {0} DESC){2}",
              "percentile_disc(0.9) WITHIN GROUP (ORDER BY {0}){2}",
              "(percentile_disc(ARRAY[1, 0.3]) WITHIN GROUP (ORDER BY {0} DESC){2})[2]",
              "(array_agg({0} ORDER BY {1} DESC, {0}){2})[1]",
              "(array_agg({0} ORDER BY {1} NULLS FIRST, {0}){2})[count(*){2}]"}) {
            all.push_back({pattern, type, type, sorts});
        }
    }
    for (const Type type : {int4, numeric, float8, interval, text, timestamptz, array}) {
        for (const char* pattern : {"rollup.first({0}, {1}){2}", "rollup.last({0}, ({1}, {0})){2}"})
            all.push_back({pattern, type, type, sized});
    }
    all.push_back({"percentile_cont(0.5) WITHIN GROUP (ORDER BY {0}){2}", float8, float8, sorts | rounded});
    all.push_back({"percentile_cont(0.35) WITHIN GROUP (ORDER BY {0} DESC){2}", int4, float8, sorts});
    all.push_back({"percentile_cont(0.5) WITHIN GROUP (ORDER BY {0}){2}", interval, interval, sorts});
}

void add_holistic(Aggregates& all) {
    using enum Type;
    constexpr unsigned sorts = chooses | no_window;
    for (const Type type : {int4, numeric, text, timestamptz, uuid})
        all.push_back({"jsonb_agg({0} ORDER BY {0} DESC){2}", type, jsonb, sorts});
    all.insert(all.end(), {{"rank(2) WITHIN GROUP (ORDER BY {0}){2}", int4, int8, sorts},
                           {"string_agg({0}, ',' ORDER BY {1}, {0}){2}", text, text, sorts},
                           {"string_agg(DISTINCT {0}, ',' ORDER BY {0}){2}", text, text, sorts},
                           {"array_agg({0}::int4 ORDER BY {1} DESC, {0}){2}", int4, array, sorts},
                           {"json_agg({0} ORDER BY {0}){2}", text, json, sorts},
                           {"jsonb_object_agg(coalesce({0}, '-'), {1} ORDER BY {1}){2}", text, jsonb, sorts},
                           {"lib.sum({0}){2}", int4, int4, opaque},
                           {"hll_cardinality(hll_add_agg(hll_hash_integer({0})){2})", int4, float8, sketch | rounded},
                           {"tdigest_count(tdigest({0}::float8, 100){2})", int4, int8, sketch | no_window}});
}

const Aggregates& aggregates() {
    static const Aggregates table = [] {
        Aggregates all;
        add_sums(all);
        add_statistics(all);
        add_extremes_and_bits(all);
        add_ranked(all);
        add_holistic(all);
        return all;
    }();
    return table;
}

AggregateCall call(Dice& dice, const Scope& scope, const Features& features, unsigned excluded, const std::string& over,
                   unsigned required = 0) {
    const std::string suffix = (dice.chance(20) ? " FILTER (WHERE " + predicate(dice, scope) + ")" : "") + over;
    if (!dice.chance(75)) {
        std::string counted = "*";
        if (features.measures && over.empty() && dice.chance(40)) {
            counted = "DISTINCT " + sortable_expression(dice, scope).sql;
        } else if (dice.chance(50)) {
            counted = any_expression(dice, scope).sql;
        }
        return {{fmt::format("count({}){}", counted, suffix), Type::int8}};
    }

    if (!features.sketches) excluded |= sketch;
    if (!features.opaque_aggregates) excluded |= opaque;
    if (required == 0 && (!features.measures || !dice.chance(75))) required = basic;
    std::vector<const Aggregate*> usable;
    for (const Aggregate& aggregate : aggregates()) {
        const bool has_input = aggregate.argument == Type::int4 || !of_type(scope, aggregate.argument).empty();
        if (has_input && !(aggregate.traits & excluded) && (aggregate.traits & required) == required) {
            usable.push_back(&aggregate);
        }
    }
    const Aggregate& aggregate = *dice.pick(usable);
    const auto argument = [&] {
        const Expr expr = expression_of(dice, scope, aggregate.argument);
        return aggregate.traits & chooses ? normalized(expr).sql : expr.sql;
    };
    const std::string first = argument();
    const std::string second = aggregate.pattern.find("{1}") == std::string::npos ? "" : argument();
    return {{"(" + expand(aggregate.pattern, first, second, suffix) + ")", aggregate.result},
            (aggregate.traits & rounded) != 0};
}

}  // namespace

AggregateCall any_aggregate(Dice& dice, const Scope& scope, const Features& features, bool may_be_rounded) {
    return call(dice, scope, features, may_be_rounded ? 0U : rounded, "");
}

Expr large_group_aggregate(Dice& dice, const Scope& scope, const Features& features) {
    return call(dice, scope, features, rounded, "", sized).expr;
}

Expr window_aggregate(Dice& dice, const Scope& scope, const Features& features, const std::string& over) {
    return call(dice, scope, features, rounded | no_window, " " + over).expr;
}

}  // namespace rollup::test
