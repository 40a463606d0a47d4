#include "random/expression.h"

#include <algorithm>

namespace rollup::test {
namespace {

struct Rule {
    Type result;
    const char* pattern;
    std::vector<Type> arguments;
};

// No rule may overflow, fail on NaN or infinity, or make a float that does not sum exactly.
const std::vector<Rule>& rules() {
    using enum Type;
    static const std::vector<Rule> all = {
        {int4, "({0} % 3)", {int4}},
        {int4, "({0} / 2)", {int4}},
        {int4, "({0} % 100 + {1} % 100)", {int4, int4}},
        {int4, "{0}::int4", {int2}},
        {int4, "{0}::int4", {boolean}},
        {int4, "length({0})", {text}},
        {int4, "length({0})", {bytea}},
        {int4, "cardinality({0})", {array}},
        {int4, "(({0})[1])", {array}},
        {int8, "({0}::int8 * 3)", {int4}},
        {int8, "({0} % 5)", {int8}},
        {numeric, "{0}::numeric", {int8}},
        {numeric, "({0} + {1})", {numeric, numeric}},
        {numeric, "({0} * {1})", {numeric, int4}},
        {numeric, "({0} / nullif({1}, 0))", {numeric, int8}},
        {numeric, "round({0}, 1)", {numeric}},
        {numeric, "extract(month FROM {0})", {timestamptz}},
        {numeric, "extract(epoch FROM {0})", {interval}},
        {float8, "({0} - {1})", {float8, float8}},
        {float8, "({0} * 2)", {float8}},
        {float8, "{0}::float8", {float4}},
        {money, "({0} + {1})", {money, money}},
        {interval, "({0} - {1})", {interval, interval}},
        {interval, "({0} % 30 * interval '1 hour')", {int4}},
        {text, "lower({0})", {text}},
        {text, "left({0}, 1)", {text}},
        {text, "({0} || {1})", {text, text}},
        {text, "{0}::text", {int4}},
        {text, "{0}::text", {date}},
        {text, "{0}::text", {json}},
        {text, "({0} ->> 'a')", {jsonb}},
        {text, "to_char({0}, 'YYYY-MM')", {timestamptz}},
        {boolean, "({0} LIKE 'a%')", {text}},
        {boolean, "({0} = ANY ({1}))", {int4, array}},
        {date, "{0}::date", {timestamptz}},
        {date, "{0}::date", {timestamp}},
        {date, "({0} AT TIME ZONE 'America/New_York')::date", {timestamptz}},
        {timestamp, "date_trunc('hour', {0})", {timestamp}},
        {timestamptz, "date_trunc('day', {0})", {timestamptz}},
        {timestamptz, "date_trunc('hour', {0})", {timestamptz}},
        {timestamptz, "date_trunc('month', {0}, 'Australia/Lord_Howe')", {timestamptz}},
        {timestamptz, "date_bin('90 minutes', {0}, timestamptz '2000-01-01 00:00+00')", {timestamptz}},
        {timestamptz, "({0} + interval '1 day')", {timestamptz}},
        {array, "ARRAY[{0}, {1}]::int4[]", {int4, int4}},
    };
    return all;
}

template <typename Filter>
std::vector<const Rule*> rules_where(Filter accepts) {
    std::vector<const Rule*> found;
    for (const Rule& rule : rules()) {
        if (accepts(rule)) found.push_back(&rule);
    }
    return found;
}

Expr apply_rule(Dice& dice, const Scope& scope, const Rule& rule, const Expr& first) {
    const std::string second = rule.arguments.size() > 1 ? expression_of(dice, scope, rule.arguments[1], 0).sql : "";
    return {expand(rule.pattern, first.sql, second), rule.result};
}

Expr common_constant(Dice& dice, Type type) { return {constant(type, dice.pick(info(type).common)), type, true}; }

/// The forms that any type has.
Expr conditional(Dice& dice, const Scope& scope, const Expr& first) {
    const std::string second = expression_of(dice, scope, first.type, 0).sql;
    if (has_equality(first.type) && dice.chance(30)) {
        return {expand(dice.pick({"nullif({}, {})", "greatest({}, {})"}), first.sql, second), first.type};
    }
    if (dice.chance(50)) {
        return {fmt::format("(CASE WHEN {} THEN {} ELSE {} END)", predicate(dice, scope, 0), first.sql, second),
                first.type};
    }
    return {fmt::format("coalesce({}, {})", first.sql, second), first.type};
}

const char* comparison_operator(Dice& dice) { return dice.pick({"=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM"}); }

}  // namespace

Scope operator+(Scope first, const Scope& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

Scope of_type(const Scope& scope, Type type) {
    Scope found = scope;
    std::erase_if(found, [type](const Expr& expr) { return expr.type != type; });
    return found;
}

Strings sql_of(const Scope& scope) {
    Strings list;
    for (const Expr& expr : scope) list.push_back(expr.sql);
    return list;
}

Expr normalized(const Expr& expr) {
    if (!has_equality(expr.type)) return {expr.sql + "::text", Type::text, true};
    const std::string& normalize = info(expr.type).normalize;
    return expr.normal || normalize.empty() ? expr : Expr{expand(normalize, expr.sql), expr.type, true};
}

Expr expression_of(Dice& dice, const Scope& scope, Type type, int depth) {
    const Scope members = of_type(scope, type);
    if (depth > 0 && (members.empty() || dice.chance(25))) {
        const auto usable = rules_where(
            [&](const Rule& rule) { return rule.result == type && !of_type(scope, rule.arguments[0]).empty(); });
        if (usable.empty() || dice.chance(25)) {
            return conditional(dice, scope, expression_of(dice, scope, type, depth - 1));
        }
        const Rule& rule = *dice.pick(usable);
        return apply_rule(dice, scope, rule, expression_of(dice, scope, rule.arguments[0], depth - 1));
    }
    return members.empty() || dice.chance(depth == 0 ? 30 : 2) ? common_constant(dice, type) : dice.pick(members);
}

Expr any_expression(Dice& dice, const Scope& scope) {
    Expr expr = dice.pick(scope);
    while (dice.chance(30)) {
        const auto usable = rules_where([&](const Rule& rule) { return rule.arguments[0] == expr.type; });
        expr = usable.empty() || dice.chance(20) ? conditional(dice, scope, expr)
                                                 : apply_rule(dice, scope, *dice.pick(usable), expr);
    }
    return expr;
}

Expr sortable_expression(Dice& dice, const Scope& scope) {
    const Expr expr = any_expression(dice, scope);
    return has_equality(expr.type) ? expr : normalized(expr);
}

std::string predicate(Dice& dice, const Scope& scope, int depth) {
    if (depth > 0 && dice.chance(25)) {
        const char* pattern = dice.pick({"({} OR {})", "({} AND {})", "({} OR NOT {})"});
        return expand(pattern, predicate(dice, scope, depth - 1), predicate(dice, scope, depth - 1));
    }
    const Expr left = depth > 0 ? any_expression(dice, scope) : dice.pick(scope);
    if (!has_equality(left.type) || dice.chance(15)) {
        return expand(dice.pick({"({} IS NOT NULL)", "({} IS NULL)"}), left.sql);
    }
    if (dice.chance(15)) {
        const char* pattern =
            dice.pick({"({} IN ({}, {}))", "({} NOT IN ({}, {}))", "({} BETWEEN SYMMETRIC {} AND {})"});
        return expand(pattern, left.sql, common_constant(dice, left.type).sql, common_constant(dice, left.type).sql);
    }
    const Expr right = dice.chance(25) ? expression_of(dice, scope, left.type, 0) : common_constant(dice, left.type);
    return fmt::format("({} {} {})", left.sql, comparison_operator(dice), right.sql);
}

std::string link(Dice& dice, const Scope& left, const Scope& right, bool equality_only) {
    Scope candidates = left;
    std::erase_if(candidates,
                  [&](const Expr& expr) { return !has_equality(expr.type) || of_type(right, expr.type).empty(); });
    const char* op = equality_only || !dice.chance(25) ? "=" : comparison_operator(dice);
    if (candidates.empty()) return fmt::format("({} {} {})", predicate(dice, left, 0), op, predicate(dice, right, 0));

    const Expr one = dice.pick(candidates);
    const Expr other = dice.pick(of_type(right, one.type));
    return fmt::format("({} {} {})", one.sql, op, dice.chance(10) ? conditional(dice, right, other).sql : other.sql);
}

}  // namespace rollup::test
