// The operators above a SELECT. Where the order of rows matters they sort by every column that they read, so rows
// that tie are alike and may swap places.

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
