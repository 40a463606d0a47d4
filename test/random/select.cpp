// One SELECT: its filter, its grouping and its output.

#include <algorithm>

#include "random/aggregate.h"
#include "random/query.h"

namespace rollup::test {

Query QueryBuilder::defining_query() {
    if (features_.measures && features_.nested && dice_.chance(4)) return large_groups();
    Query result = query({}, Use::final);
    if (!features_.nested && !result.columns.empty() && dice_.chance(5)) {
        const Expr column = dice_.pick(result.columns);
        if (has_equality(column.type)) result.sql += " ORDER BY " + column.sql;
    }
    return result;
}

Query QueryBuilder::query(const Scope& outer, Use use) {
    if (!nest(40)) return select(outer, use);
    const auto build = dice_.pick({&QueryBuilder::top_n, &QueryBuilder::distinct_on, &QueryBuilder::window,
                                   &QueryBuilder::set_operation, &QueryBuilder::with_cte, &QueryBuilder::recursion});
    return (this->*build)(outer, use);
}

Query QueryBuilder::select(const Scope& outer, Use use) {
    const size_t projections = features_.nested ? 45 : features_.measures ? 15 : 0;
    return dice_.chance(100 - projections) ? aggregation(outer, use) : projection(outer, use);
}

Query QueryBuilder::projection(const Scope& outer, Use use) {
    const Source source = filtered_source(outer);
    Scope expressions;
    do {
        expressions.push_back(any_expression(dice_, dice_.chance(15) ? source.columns + outer : source.columns));
    } while (dice_.chance(60));
    if (nest(15)) expressions.push_back(scalar_subquery(source.columns + outer));
    if (nest(8)) expressions.push_back({subquery_condition(source.columns, outer), Type::boolean});
    if (const auto clock = clock_condition(source.columns, 20)) expressions.push_back({*clock, Type::boolean});
    if (nest(5)) expressions.push_back({"unnest(" + expression_of(dice_, source.columns, Type::array).sql + ")"});

    const bool distinct = features_.measures && dice_.chance(30);
    return output(expressions, distinct ? Use::compared : use, source.sql, distinct ? "DISTINCT " : "");
}

Query QueryBuilder::aggregation(const Scope& outer, Use use) {
    const Source source = filtered_source(outer);
    const bool any_spelling = use == Use::final && schema_.lookalikes && dice_.chance(50);

    Scope keys;
    for (int count = dice_.pick({0, 1, 1, 1, 2, 2, 3}); count > 0; --count) {
        const Expr key = sortable_expression(dice_, source.columns);
        keys.push_back(any_spelling ? key : normalized(key));
    }

    Scope results;
    Scope rounded;
    while (results.size() + rounded.size() == 0 || dice_.chance(55)) {
        const auto call = any_aggregate(dice_, source.columns, features_, use == Use::final && !any_spelling);
        (call.rounded ? rounded : results).push_back(call.expr);
    }
    if (const auto clock = clock_condition(source.columns, 20))
        results.push_back({"count(*) FILTER (WHERE " + *clock + ")", Type::int8});
    if (nest(5))
        results.push_back({"count(*) FILTER (WHERE " + subquery_condition(source.columns, {}) + ")", Type::int8});
    std::string rest = source.sql + group_by(keys, results);

    // What is computed from a key could show its spelling.
    const Scope operands = any_spelling ? results : results + keys;
    if (!operands.empty() && dice_.chance(25)) {
        rest += " HAVING " + (nest(20) ? subquery_condition(operands, {}) : predicate(dice_, operands));
    }

    // Some keys and aggregates stay out of the output.
    Scope shown = keys + results;
    std::erase_if(shown, [&](const Expr&) { return dice_.chance(12); });
    while (!operands.empty() && (shown.empty() || dice_.chance(25))) shown.push_back(any_expression(dice_, operands));
    if (any_spelling) {
        for (Expr& expr : shown) expr = has_equality(expr.type) ? expr : normalized(expr);
    }

    Query result = output(shown + rounded, use, rest);
    result.columns.resize(shown.size());
    result.any_spelling = any_spelling;
    if (any_spelling) {
        std::erase_if(result.columns, [](const Expr& column) { return !info(column.type).normalize.empty(); });
    }
    return result;
}

/// Each row of a table counts so many times that a few writes make a group large, and small again.
Query QueryBuilder::large_groups() {
    const Table table = dice_.pick(schema_.tables);
    const Scope columns = columns_of(schema_, table, "x");
    Scope keys;
    if (dice_.chance(60)) keys.push_back(normalized(sortable_expression(dice_, columns)));
    const Scope values = columns + Scope{{"copy", Type::int4}, {"(copy * 37 % 400 + x.id % 400)", Type::int4}};
    Scope results;
    while (results.empty() || dice_.chance(55)) results.push_back(large_group_aggregate(dice_, values, features_));
    const std::string rest = table.name + " x, generate_series(1, 220) copy" + group_by(keys, results);
    return output(keys + results, Use::final, rest);
}

/// The GROUP BY clause. With grouping sets, `grouping()` may join the results.
std::string QueryBuilder::group_by(const Scope& keys, Scope& results) {
    if (keys.empty()) return "";
    const std::string list = join(sql_of(keys));
    if (!features_.measures || !dice_.chance(20)) return " GROUP BY " + list;

    if (dice_.chance(60)) results.push_back({"grouping(" + list + ")"});
    const char* pattern = dice_.pick({"ROLLUP ({0})", "CUBE ({0})", "GROUPING SETS (({0}), ({1}), ())",
                                      "GROUPING SETS (({0}), ({0}))", "{1}, ROLLUP ({0})", "DISTINCT {1}, CUBE ({0})"});
    return " GROUP BY " + expand(pattern, list, dice_.pick(keys).sql);
}

/// FROM and WHERE.
QueryBuilder::Source QueryBuilder::filtered_source(const Scope& outer) {
    Source source = joins(outer, 3);
    Strings conditions;
    if (!outer.empty() && dice_.chance(75)) conditions.push_back(link(dice_, source.columns, outer));
    if (dice_.chance(features_.nested ? 20 : 40)) conditions.push_back(predicate(dice_, source.columns));
    if (nest(25)) conditions.push_back(subquery_condition(source.columns, outer));
    if (const auto clock = clock_condition(source.columns, 50)) conditions.push_back(*clock);
    if (!conditions.empty()) source.sql += " WHERE " + join(conditions, dice_.chance(15) ? " OR " : " AND ");
    return source;
}

std::optional<std::string> QueryBuilder::clock_condition(const Scope& scope, size_t percent) {
    Scope times = of_type(scope, Type::timestamptz);
    std::erase_if(times, [](const Expr& time) { return !time.stored; });
    if (!features_.nested || !schema_.near_now || times.empty() || !dice_.chance(percent)) return std::nullopt;
    reads_clock_ = true;
    const char* pattern =
        dice_.pick({"({} > now())", "({} <= now())", "({} >= current_timestamp - interval '40 ms')",
                    "({} BETWEEN now() - interval '60 ms' AND now())", "({} >= current_date)",
                    "({} <@ tstzrange(now() - interval '60 ms', now()))", "(tstzrange({}, NULL) @> now())",
                    "(floor(extract(epoch FROM now() - least(greatest({}, '2000-01-01'), '3000-01-01')) * 20) = 0)",
                    "(now() - least(greatest({}, '2000-01-01'), '3000-01-01') < interval '30 ms')"});
    return expand(pattern, dice_.pick(times).sql);
}

Query QueryBuilder::output(const Scope& expressions, Use use, const std::string& rest, const std::string& modifier) {
    Query result;
    Strings targets;
    for (const Expr& expression : expressions) {
        const Expr value = use == Use::compared ? normalized(expression) : expression;
        const std::string name = fmt::format("c{}", targets.size() + 1);
        targets.push_back(value.sql + " AS " + name);
        result.columns.push_back({name, value.type, value.normal});
    }
    result.sql = fmt::format("SELECT {}{} FROM {}", modifier, join(targets), rest);
    return result;
}

bool QueryBuilder::nest(size_t percent) {
    if (!features_.nested || nestings_left_ == 0 || !dice_.chance(percent)) return false;
    --nestings_left_;
    return true;
}

}  // namespace rollup::test
