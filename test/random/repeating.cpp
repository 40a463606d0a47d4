// Recursion, and the parts that are run again and compared.

#include "random/query.h"

namespace rollup::test {

// A graph of a few nodes, so that it is full of cycles and of rows with several ways to them.
Query QueryBuilder::recursion(const Scope& outer, Use /*use*/) {
    const auto node = [&](const Source& source) {
        return Expr{"(" + expression_of(dice_, source.columns, Type::int4).sql + " % 6)"};
    };
    const Source starts = filtered_source(outer);
    const std::string base = output({node(starts)}, Use::input, starts.sql).sql;
    const Source links = dice_.chance(30) ? filtered_source({}) : item({});
    const std::string edges =
        output({node(links), node(links)}, Use::input, links.sql, dice_.chance(50) ? "DISTINCT " : "").sql;
    const std::string name = fmt::format("w{}", ++aliases_);
    const std::string step =
        expand(dice_.pick({"{0} JOIN ({1}) e ON e.c1 = n", "({1}) e JOIN {0} ON e.c1 = n AND e.c2 <> 3",
                           "{0} LEFT JOIN ({1}) e ON e.c1 = n",
                           "{0} JOIN (SELECT c1, min(c2) AS c2 FROM ({1}) e GROUP BY 1) e ON e.c1 = n"}),
               name, edges);
    const char* pattern = dice_.pick({
        "WITH RECURSIVE {0} (m, n) AS (SELECT c1, c1 FROM ({1}) b UNION SELECT m, e.c2 FROM {2}) SELECT m AS c1, "
        "n::int8 AS c2 FROM {0}",
        "WITH RECURSIVE {0} (n) AS ({1} UNION SELECT e.c2 FROM {2}) SELECT n AS c1, 1::int8 AS c2 FROM {0}",
        "WITH RECURSIVE {0} (n, hops) AS (SELECT DISTINCT c1, 0 FROM ({1}) b UNION ALL SELECT e.c2, hops + 1 FROM {2} "
        "WHERE hops < 2) SELECT n AS c1, count(*) AS c2 FROM {0} GROUP BY 1",
        "WITH RECURSIVE {0} (n) AS ({1} UNION SELECT e.c2 FROM {2}) CYCLE n SET looped USING path "
        "SELECT n AS c1, count(*) AS c2 FROM {0} GROUP BY 1, looped",
    });
    features_.opaque_aggregates = false;
    return {expand(pattern, name, base, step), {{"c1", Type::int4, true}, {"c2", Type::int8, true}}};
}

QueryBuilder::Source QueryBuilder::rerun_item(const Scope& outer) {
    if (dice_.chance(30)) {
        const Table table = dice_.pick(schema_.tables);
        const std::string alias = fmt::format("x{}", ++aliases_);
        return {table.name + " " + alias + " TABLESAMPLE BERNOULLI (100)", columns_of(schema_, table, alias)};
    }
    // It relies on the order of a subquery.
    const Query inner = select(dice_.chance(40) ? outer : Scope(), Use::compared);
    features_.opaque_aggregates = false;
    return aliased(fmt::format("(SELECT * FROM ({}{}) sorted LIMIT 3)", inner.sql, order_by(inner.columns)),
                   inner.columns);
}

// They are drawn like columns, and so turn up in every clause.
QueryBuilder::Source QueryBuilder::with_moving_values(Source source) {
    const Scope numbers = of_type(source.columns, Type::int4);
    if (!features_.reruns || numbers.empty() || !dice_.chance(40)) return source;
    reads_clock_ = true;
    const char* pattern = dice_.pick({"lib.tick({})", "({} % 3 + extract(milliseconds FROM now())::int % 2)",
                                      "extract(milliseconds FROM now() + {} % 3 * interval '3 ms')::int % 2",
                                      "(CASE WHEN {0} % 2 <> 0 THEN lib.tick(7 / ({0} % 2)) END)",
                                      "(SELECT max(lib.tick(i)) FROM generate_series(0, {} % 3) i)"});
    for (int copies = 2; copies > 0; --copies)
        source.columns.push_back({"(" + expand(pattern, dice_.pick(numbers).sql) + ")", Type::int4, true});
    return source;
}

}  // namespace rollup::test
