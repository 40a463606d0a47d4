// What follows FROM: tables, views, CTEs, subqueries and functions, and the joins between them.

#include <utility>

#include "random/query.h"

namespace rollup::test {

QueryBuilder::Source QueryBuilder::joins(const Scope& outer, int most_items) {
    if (most_items == 1 || !nest(40)) return item(outer);

    const int on_the_left = dice_.between(1, most_items - 1);
    const Source left = joins(outer, on_the_left);
    if (dice_.chance(20)) {
        Source right;
        if (dice_.chance(60)) {
            const Query inner = query(left.columns + outer, Use::input);
            right = aliased("(" + inner.sql + ")", inner.columns);
        } else {
            right = function_scan(left.columns);
        }
        const char* pattern = dice_.pick({"({} CROSS JOIN LATERAL {})", "({} LEFT JOIN LATERAL {} ON true)"});
        return {expand(pattern, left.sql, right.sql), left.columns + right.columns};
    }

    const Source right = joins(outer, most_items - on_the_left);
    const Scope columns = left.columns + right.columns;
    if (dice_.chance(7)) return {fmt::format("({} CROSS JOIN {})", left.sql, right.sql), columns};

    const std::string kind = dice_.pick({"INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL"});
    // PostgreSQL runs a full join only where it can hash or merge.
    const bool needs_equality = kind == "FULL";
    std::string condition = link(dice_, left.columns, right.columns, needs_equality);
    if (dice_.chance(30)) {
        condition += !needs_equality && dice_.chance(30) ? " OR " : " AND ";
        condition += dice_.chance(50) ? link(dice_, left.columns, right.columns) : predicate(dice_, columns);
    }
    if (!outer.empty() && dice_.chance(15)) condition += " AND " + link(dice_, columns, outer);
    if (nest(12)) condition += " AND " + subquery_condition(columns, outer);
    if (const auto clock = clock_condition(columns, 20)) condition += " AND " + *clock;
    return {fmt::format("({} {} JOIN {} ON {})", left.sql, kind, right.sql, condition), columns};
}

QueryBuilder::Source QueryBuilder::item(const Scope& outer) {
    if (!ctes_.empty() && dice_.chance(65)) {
        const Query cte = dice_.pick(ctes_);
        return aliased(cte.sql, cte.columns);
    }
    if (features_.reruns && nest(15)) return rerun_item(outer);
    if (nest(6)) return view();
    if (nest(25)) {
        const Query inner = query(dice_.chance(40) ? outer : Scope(), Use::input);
        return aliased("(" + inner.sql + ")", inner.columns);
    }
    const Table table = dice_.pick(schema_.tables);
    const std::string alias = fmt::format("x{}", ++aliases_);
    return with_moving_values({table.name + " " + alias, columns_of(schema_, table, alias)});
}

QueryBuilder::Source QueryBuilder::aliased(const std::string& sql, const Scope& columns) {
    const std::string alias = fmt::format("x{}", ++aliases_);
    Source source{sql + " " + alias, columns};
    for (Expr& column : source.columns) column.sql = alias + "." + column.sql;
    return with_moving_values(source);
}

QueryBuilder::Source QueryBuilder::view() {
    std::vector<Query> out_of_sight = std::exchange(ctes_, {});
    const Query definition = query({}, Use::input);
    ctes_ = std::move(out_of_sight);

    const std::string name = fmt::format("{}_view{}", name_, views_.size() + 1);
    views_.push_back(fmt::format("CREATE VIEW {} AS {}", name, definition.sql));
    return aliased(name, definition.columns);
}

QueryBuilder::Source QueryBuilder::function_scan(const Scope& left) {
    const bool moves = features_.reruns && dice_.chance(40);
    reads_clock_ = reads_clock_ || moves;
    features_.opaque_aggregates = features_.opaque_aggregates && !moves;
    const std::string call = moves ? "lib.ticks(" + expression_of(dice_, left, Type::int4).sql + ")"
                             : dice_.chance(50)
                                 ? "unnest(" + expression_of(dice_, left, Type::array).sql + ")"
                                 : "generate_series(1, " + expression_of(dice_, left, Type::int4).sql + " % 4)";
    const bool numbered = dice_.chance(30);
    Source source = numbered ? aliased(call + " WITH ORDINALITY", {{"c1", Type::int4}, {"c2", Type::int8}})
                             : aliased(call, {{"c1", Type::int4}});
    source.sql += numbered ? " (c1, c2)" : " (c1)";
    return source;
}

}  // namespace rollup::test
