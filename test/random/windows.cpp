// Window functions. Those that count rows sort by every column that they read, so rows that tie may swap places.

#include "random/aggregate.h"
#include "random/query.h"

namespace rollup::test {
namespace {

std::string any_frame(Dice& dice, const char* unit) {
    const char* bounds = dice.pick({"{0} PRECEDING AND CURRENT ROW", "{0} PRECEDING AND {1} FOLLOWING",
                                    "{0} PRECEDING AND {1} PRECEDING", "{0} FOLLOWING AND {1} FOLLOWING",
                                    "UNBOUNDED PRECEDING AND CURRENT ROW", "UNBOUNDED PRECEDING AND {0} PRECEDING",
                                    "UNBOUNDED PRECEDING AND {0} FOLLOWING", "CURRENT ROW AND UNBOUNDED FOLLOWING"});
    return fmt::format(" {} BETWEEN {}{}", unit, expand(bounds, dice.between(0, 3), dice.between(0, 2)),
                       dice.pick({"", "", "", "", " EXCLUDE GROUP"}));
}

std::string frame_of_peers(Dice& dice, const Expr& sorted) {
    if (dice.chance(40)) return "";
    const bool has_distance = sorted.type == Type::int4 || sorted.type == Type::int8 || sorted.type == Type::numeric;
    return any_frame(dice, has_distance && dice.chance(70) ? "RANGE" : "GROUPS");
}

}  // namespace

Query QueryBuilder::window(const Scope& outer, Use use) {
    const Source source = filtered_source(outer);
    const Scope read = sortable_columns(source.columns);
    const auto partition = [&] { return dice_.chance(75) ? "PARTITION BY " + dice_.pick(read).sql : ""; };
    Scope expressions = read;

    // Functions that treat peers alike need no total order.
    const bool by_peers = dice_.chance(50);
    bool ends_in_rank = false;
    if (by_peers) {
        const Expr sorted = dice_.pick(read);
        const std::string order = order_by({sorted});
        ends_in_rank = dice_.chance(40);
        if (ends_in_rank) {
            expressions.push_back(
                {fmt::format("({}() OVER ({}{}))", dice_.pick({"rank", "dense_rank"}), partition(), order),
                 Type::int8});
        } else {
            const std::string sorting = dice_.chance(75) ? order + frame_of_peers(dice_, sorted) : "";
            expressions.push_back(window_aggregate(dice_, read, features_, "OVER (" + partition() + sorting + ")"));
        }
    }
    if (!by_peers || dice_.chance(30)) {
        const std::string frame = dice_.chance(30) ? "" : any_frame(dice_, "ROWS");
        const std::string over = fmt::format("OVER ({}{}{})", partition(), order_by(read), frame);
        const Expr value = dice_.pick(read);
        const char* shifted =
            dice_.pick({"lag({})", "lead({}, 2)", "first_value({})", "last_value({})", "nth_value({}, 2)"});
        ends_in_rank = dice_.chance(25);
        expressions.push_back(ends_in_rank
                                  ? Expr{"(row_number() " + over + ")", Type::int8}
                                  : dice_.pick({Expr{"(ntile(3) " + over + ")", Type::int4},
                                                Expr{"(" + expand(shifted, value.sql) + " " + over + ")", value.type},
                                                window_aggregate(dice_, read, features_, over)}));
    }
    Query result = output(expressions, use, source.sql);
    const std::string last = result.columns.back().sql;
    if (ends_in_rank && dice_.chance(60)) {
        result.sql = fmt::format("SELECT * FROM ({}) ranked WHERE {} {}", result.sql, last,
                                 dice_.pick({"= 1", "<= 2", "< 4", "IN (1, 3)"}));
    } else if (dice_.chance(20)) {
        // One window over another of the same order, as for sessions.
        const std::string window = "PARTITION BY c1" + order_by({result.columns[1]});
        result.sql = fmt::format(
            "SELECT {0}, (sum(near) OVER ({1}))::int8 AS c{4} FROM (SELECT *, count({2}) OVER ({1} GROUPS 1 PRECEDING) "
            "AS near FROM ({3}) a) b",
            join(sql_of(result.columns)), window, last, result.sql, result.columns.size() + 1);
        result.columns.push_back({fmt::format("c{}", result.columns.size() + 1), Type::int8, true});
    }
    return result;
}

}  // namespace rollup::test
