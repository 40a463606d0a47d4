// The operators above a SELECT. Where the order of rows matters they sort by every column that they read, so rows
// that tie are alike and may swap places.

#include "random/aggregate.h"
#include "random/query.h"

namespace rollup::test {

Query QueryBuilder::with_cte(const Scope& outer, Use use) {
    const Query definition = query({}, Use::input);
    const std::string name = fmt::format("w{}", ++aliases_);
    ctes_.push_back({name, definition.columns});
    Query body = select(outer, use);
    ctes_.pop_back();
    body.sql = fmt::format("WITH {} AS {}({}) {}", name, dice_.pick({"", "MATERIALIZED ", "NOT MATERIALIZED "}),
                           definition.sql, body.sql);
    return body;
}

Query QueryBuilder::set_operation(const Scope& outer, Use /*use*/) {
    Query left = query(outer, Use::compared);
    const Source source = filtered_source(outer);
    Scope expressions;
    for (const Expr& column : left.columns) expressions.push_back(expression_of(dice_, source.columns, column.type));
    const Query right = output(expressions, Use::compared, source.sql);

    const char* op = dice_.pick({"UNION ALL", "UNION", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL"});
    left.sql = expand(dice_.pick({"({0}) {1} ({2})", "({2}) {1} ({0})"}), left.sql, op, right.sql);
    return left;
}

Query QueryBuilder::window(const Scope& outer, Use use) {
    const Source source = filtered_source(outer);
    const Scope read = sortable_columns(source.columns);
    const auto partition = [&] { return dice_.chance(75) ? "PARTITION BY " + dice_.pick(read).sql : ""; };
    Scope expressions = read;

    // Functions that treat peers alike need no total order.
    const bool by_peers = dice_.chance(50);
    if (by_peers) {
        const std::string order = order_by({dice_.pick(read)});
        if (dice_.chance(40)) {
            expressions.push_back(
                {fmt::format("({}() OVER ({}{}))", dice_.pick({"rank", "dense_rank"}), partition(), order),
                 Type::int8});
        } else {
            const char* pattern = dice_.pick({"OVER ({0})", "OVER ({0}{1})", "OVER ({0}{1} GROUPS 1 PRECEDING)"});
            expressions.push_back(window_aggregate(dice_, read, features_, expand(pattern, partition(), order)));
        }
    }
    if (!by_peers || dice_.chance(30)) {
        const char* frame = dice_.pick({"", " ROWS 2 PRECEDING", " ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING",
                                        " ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW"});
        const std::string over = fmt::format("OVER ({}{}{})", partition(), order_by(read), frame);
        const Expr value = dice_.pick(read);
        const char* shifted =
            dice_.pick({"lag({})", "lead({}, 2)", "first_value({})", "last_value({})", "nth_value({}, 2)"});
        expressions.push_back(
            dice_.pick({Expr{"(row_number() " + over + ")", Type::int8}, Expr{"(ntile(3) " + over + ")", Type::int4},
                        Expr{"(" + expand(shifted, value.sql) + " " + over + ")", value.type},
                        window_aggregate(dice_, read, features_, over)}));
    }
    return output(expressions, use, source.sql);
}

Query QueryBuilder::distinct_on(const Scope& outer, Use /*use*/) {
    const Source source = filtered_source(outer);
    Query result = output(sortable_columns(source.columns), Use::compared, source.sql, "DISTINCT ON (c1) ");
    result.sql += order_by(result.columns);
    features_.opaque_aggregates = false;
    return result;
}

Query QueryBuilder::top_n(const Scope& outer, Use /*use*/) {
    Query result = select(outer, Use::compared);
    features_.opaque_aggregates = false;
    // A measure, which comes last, is the more usual thing to rank by.
    const Scope reversed(result.columns.rbegin(), result.columns.rend());
    result.sql += order_by(dice_.chance(60) ? reversed : result.columns);
    result.sql +=
        expand(dice_.pick({" LIMIT {}", " LIMIT {} OFFSET 1", " OFFSET {}", " FETCH FIRST {} ROWS WITH TIES"}),
               dice_.between(1, 4));
    return result;
}

Query QueryBuilder::recursion(const Scope& outer, Use /*use*/) {
    const Source source = filtered_source(outer);
    const std::string start = expression_of(dice_, source.columns, Type::int4).sql;
    return {fmt::format("WITH RECURSIVE up (n) AS (SELECT {} % 4 FROM {} UNION ALL SELECT n + 1 FROM up WHERE n < 4) "
                        "SELECT n AS c1, count(*) AS c2 FROM up GROUP BY 1",
                        start, source.sql),
            {{"c1", Type::int4}, {"c2", Type::int8}}};
}

std::string QueryBuilder::order_by(const Scope& columns) {
    Strings items;
    for (const Expr& column : columns) {
        items.push_back(column.sql + dice_.pick({"", " DESC", " NULLS FIRST", " DESC NULLS LAST"}));
    }
    return " ORDER BY " + join(items);
}

Scope QueryBuilder::sortable_columns(const Scope& scope) {
    Scope columns;
    for (int count = dice_.between(2, 4); count > 0; --count)
        columns.push_back(normalized(any_expression(dice_, scope)));
    return columns;
}

}  // namespace rollup::test
