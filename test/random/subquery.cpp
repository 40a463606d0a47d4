// Subqueries inside expressions.

#include "random/aggregate.h"
#include "random/query.h"

namespace rollup::test {

std::string QueryBuilder::subquery_condition(const Scope& scope, const Scope& outer) {
    // Above a GROUP BY the scope holds more than plain columns, and only those keep their meaning in a subquery.
    Scope visible = scope;
    std::erase_if(visible, [](const Expr& expr) { return expr.sql.find_first_of("(:") != std::string::npos; });
    visible = visible + outer;

    if (dice_.chance(20)) {
        // A bound that most writes move.
        const Source source = filtered_source(dice_.chance(50) ? visible : Scope());
        const Type type = dice_.pick({Type::int4, Type::numeric, Type::timestamptz});
        const auto bound = [&](const char* function) {
            const Expr value{fmt::format("{}({})", function, expression_of(dice_, source.columns, type).sql), type};
            return "(" + output({value}, Use::input, source.sql).sql + ")";
        };
        return fmt::format("({} {} {})", expression_of(dice_, scope, type).sql, dice_.pick({"<", "<=", ">=", ">"}),
                           bound(dice_.pick({"min", "max", type == Type::timestamptz ? "max" : "sum"})));
    }
    if (!dice_.chance(65))
        return expand(dice_.pick({"EXISTS ({})", "(NOT EXISTS ({}))"}), query(visible, Use::input).sql);
    if (!dice_.chance(60)) visible.clear();
    if (dice_.chance(40)) {
        const Expr scalar = normalized(scalar_subquery(visible));
        return fmt::format("({} {} {})", expression_of(dice_, scope, scalar.type).sql,
                           dice_.pick({"=", "<", ">=", "IS DISTINCT FROM"}), scalar.sql);
    }

    const Source source = filtered_source(visible);
    Scope inside;
    Scope outside;
    const bool pair = dice_.chance(15);
    for (int count = pair ? 2 : 1; count > 0; --count) {
        outside.push_back(sortable_expression(dice_, scope));
        inside.push_back(expression_of(dice_, source.columns, outside.back().type));
    }
    const char* test =
        pair || !dice_.chance(30) ? dice_.pick({"IN", "NOT IN"}) : dice_.pick({"> ANY", "<= ALL", "= ALL"});
    return fmt::format("(({}) {} ({}))", join(sql_of(outside)), test, output(inside, Use::input, source.sql).sql);
}

Expr QueryBuilder::scalar_subquery(const Scope& outer) {
    const Source source = filtered_source(outer);
    if (dice_.chance(30)) {
        const Query first = output({any_expression(dice_, source.columns)}, Use::compared, source.sql);
        return {"(" + first.sql + order_by(first.columns) + " LIMIT 1)", first.columns[0].type};
    }
    if (dice_.chance(15)) {
        const Query all = output({expression_of(dice_, source.columns, Type::int4)}, Use::input, source.sql);
        return {"ARRAY(" + all.sql + order_by(all.columns) + ")::int4[]", Type::array};
    }
    const Expr value = any_aggregate(dice_, source.columns, features_, false).expr;
    return {"(" + output({value}, Use::input, source.sql).sql + ")", value.type};
}

}  // namespace rollup::test
