#include "random/adaptable.h"

namespace rollup::test {

std::string define_view(Dice& dice, const Table& table) {
    // A view keeps the columns that it reads from being retyped, so it seldom reads those.
    const auto column = [&] { return dice.pick({"a::int4", "id", "a::int4", "id", "2", "q::int4"}); };
    const char* first = column();
    const char* second = column();
    return fmt::format("CREATE OR REPLACE VIEW {} AS SELECT {} AS p, {} AS q FROM {}", view_name, first, second,
                       table.name);
}

std::string adaptable_query(Dice& dice, const Schema& schema) {
    // {0} and {1} are relations, {2} and {3} columns of the first, {4} one of the second, and {5} is a digit.
    // The casts are to a type that no such column takes, since the parser drops a cast to a column's own type.
    const char* pattern = dice.pick({
        // Its two halves differ only in the name of a column.
        "SELECT x.{2}::float8 AS c1, count(*) AS c2 FROM {0} x GROUP BY 1 "
        "UNION ALL SELECT x.{3}::float8, count(*) FROM {0} x GROUP BY 1",
        "SELECT x.{2} AS c1, max(x.{3}) AS c2 FROM {0} x GROUP BY 1",
        "SELECT x.{2} AS c1, count(*) AS c2, sum(x.{3}::float8::int8) AS c3 FROM {0} x WHERE x.{3}::float8 <> {5} "
        "GROUP BY 1",
        "SELECT x.{2} AS c1, x.{3} AS c2 FROM {0} x WHERE x.{3}::float8 IS DISTINCT FROM {5}",
        "SELECT x.{2} AS c1, count(DISTINCT x.{3}) AS c2 FROM {0} x GROUP BY 1",
        "SELECT x.{2} AS c1, x.{3} AS c2, count(*) OVER () AS c3 FROM {0} x",
        "SELECT x.{2} AS c1, count(*) AS c2 FROM {0} x JOIN {1} y ON x.{3}::float8 = y.{4}::float8 GROUP BY 1",
        "SELECT x.{2}::float8 AS c1, count(*) AS c2 FROM {0} x GROUP BY x.{2} "
        "UNION ALL SELECT x.{3}::float8, count(*) FROM {0} x GROUP BY x.{3}",
    });
    const auto relation = [&] {
        const std::string table = dice.pick(schema.tables).name;
        return dice.chance(25) ? view_name : table;
    };
    const auto column = [&](const std::string& of) {
        return of == view_name ? dice.pick({"p", "q"}) : dice.pick({"p", "q", "a", "id"});
    };
    const std::string first = relation();
    const std::string second = relation();
    const Strings columns{column(first), column(first), column(second)};
    return expand(pattern, first, second, columns[0], columns[1], columns[2], dice.between(1, 4));
}

}  // namespace rollup::test
