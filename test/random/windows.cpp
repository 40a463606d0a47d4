// Window functions. Those that count rows sort by every column that they read, so rows that tie may swap places.

#include "random/aggregate.h"
#include "random/query.h"

namespace rollup::test {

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

}  // namespace rollup::test
