#include "random/sharded_query.h"

#include "random/text.h"

namespace rollup::test {
namespace {

class ShardedQuery {
public:
    explicit ShardedQuery(Dice& dice) : dice_(dice) {}

    /// A query with the columns t, g and v.
    std::string rows(int depth) {
        const auto [from, aliases] = source(depth);
        const auto any = [&, &aliases = aliases](const char* name) { return dice_.pick(aliases) + "." + name; };
        const std::string t = any(dice_.chance(25) ? "g" : "t");
        const std::string g = any("g");
        const std::string v = any("v");
        const std::string rest = "FROM " + from + condition(any("t"), any("v"));
        switch (dice_.below(9)) {
            case 0:
                return fmt::format("SELECT {} AS t, {} AS g, {} AS v {}", t, g, v, rest);
            case 1:
                return fmt::format("SELECT DISTINCT {} AS t, {} AS g, {} % 2 AS v {}", t, g, v, rest);
            case 2:
                return fmt::format(
                    "SELECT {0} AS t, {1} AS g, (sum({2}) OVER (PARTITION BY {0} ORDER BY {1}))::int AS v {3}", t, g, v,
                    rest);
            case 3:
                return fmt::format("SELECT {} AS t, {} AS g, {} AS v {} ORDER BY 3 DESC, 1, 2 LIMIT 7 OFFSET {}", t, g,
                                   v, rest, dice_.below(3));
            case 4:
                return fmt::format("SELECT DISTINCT ON (1) {} AS t, {} AS g, {} AS v {} ORDER BY 1, 2, 3", t, g, v,
                                   rest);
            case 5:
                return fmt::format("SELECT {} AS t, {} AS g, {} AS v {} {} TABLE b", t, g, v, rest,
                                   dice_.pick({"UNION ALL", "UNION", "EXCEPT ALL"}));
            case 6:
                return fmt::format("SELECT {0} AS t, {1} AS g, {2} AS v {3} GROUP BY GROUPING SETS (({0}, {1}), ({4}))",
                                   t, g, measure(v, t), rest, dice_.chance(50) ? t : "");
            default:
                return fmt::format("SELECT {} AS t, {} AS g, {} AS v {} GROUP BY 1{}", t, measure(g, any("t")),
                                   measure(v, any("t")), rest, dice_.chance(25) ? " HAVING count(*) > 2" : "");
        }
    }

private:
    std::string measure(const std::string& value, const std::string& key) {
        const char* form = dice_.pick({"count(*)", "sum({0})", "max({0})", "min({0}) FILTER (WHERE {1} > 2)",
                                       "avg({0}) * 1000", "count(DISTINCT {0})", "count(DISTINCT {1})",
                                       "sum(DISTINCT {0})", "var_pop({0}) * 100", "bit_xor({0})"});
        return "(" + fmt::format(fmt::runtime(form), value, key) + ")::int";
    }

    std::string item(int depth) {
        if (depth > 0 && dice_.chance(25)) return "(" + rows(depth - 1) + ")";
        return dice_.pick({"a", "a", "b", "r"});
    }

    std::pair<std::string, Strings> source(int depth) {
        Strings aliases{fmt::format("x{}", ++aliases_)};
        std::string from = item(depth) + " " + aliases[0];
        while (aliases.size() < 3 && dice_.chance(40)) {
            const std::string left = dice_.pick(aliases) + (dice_.chance(15) ? ".g" : ".t");
            aliases.push_back(fmt::format("x{}", ++aliases_));
            from += fmt::format(" {0} JOIN {1} {2} ON {2}.t = {3}{4}",
                                dice_.pick({"", "", "LEFT", "LEFT", "RIGHT", "FULL"}), item(depth), aliases.back(),
                                left, dice_.chance(40) ? " AND " + aliases.back() + ".g = 1" : "");
        }
        return {from, aliases};
    }

    std::string condition(const std::string& key, const std::string& value) {
        const char* form =
            dice_.pick({"", "", "", " WHERE {1} > 2", " WHERE EXISTS (SELECT FROM b WHERE b.t = {0} AND b.v > {1})",
                        " WHERE {0} NOT IN (SELECT t FROM b WHERE v = 3)",
                        " WHERE {1} >= (SELECT avg(v) FROM a WHERE a.t = {0})"});
        return fmt::format(fmt::runtime(form), key, value);
    }

    Dice& dice_;
    int aliases_ = 0;
};

}  // namespace

std::string sharded_query(Dice& dice) { return "SELECT t AS k, g, v FROM (" + ShardedQuery(dice).rows(1) + ") q"; }

}  // namespace rollup::test
