#include "core/verify.h"

#include "core/evaluation.h"

namespace rollup::core {

std::string mismatches(const std::string& stored, const std::string& expected, const std::vector<Compared>& columns) {
    Columns ids;
    Strings exact;
    Strings floats;
    Strings named;
    Strings alike{"b._class = a._class", "b._place = a._place", "b._sign <> a._sign"};
    for (const Compared& column : columns) {
        ids.push_back(static_cast<ColumnId>(ids.size()));
        const std::string id = name(ids.back());
        named.push_back(as("a." + id, column.name));
        if (column.way == Compared::not_at_all) continue;
        if (column.way == Compared::by_value || column.way == Compared::as_text) {
            exact.push_back(column.way == Compared::as_text ? id + "::text" : id);
        } else {
            floats.push_back(id);
            alike.push_back(
                fmt::format("rollup.close(a.{0}, b.{0}, {1})", id, column.way == Compared::as_real ? 1e-4 : 1e-9));
        }
    }
    const auto side = [&](const std::string& relation, const char* sign) {
        return select({"*", as(sign, column::sign)},
                      relation + " side" + (ids.empty() ? "" : " (" + commas(names(ids)) + ")"));
    };
    const auto ordered = [](const Strings& keys) { return keys.empty() ? "" : "ORDER BY " + commas(keys); };
    // Most rows cancel byte for byte. The rest are lined up in pairs, and a pair that is alike is no mismatch.
    const std::string numbered = select(
        {"*", as("dense_rank() OVER (" + ordered(exact) + ")", "_class"),
         as("row_number() OVER (PARTITION BY " + commas(exact + Strings{column::sign}) + " " + ordered(floats) + ")",
            "_place")},
        nested(cancelled(union_all({side(stored, "1"), side(expected, "-1")}), ids), "unequal"));
    return "WITH numbered AS " + nested(numbered) + "\n" +
           select({"CASE WHEN _sign > 0 THEN 'extra' ELSE 'missing' END",
                   nested(select({"to_jsonb(named.*)"}, nested(select(named, ""), "named")))},
                  "numbered a", "NOT EXISTS " + nested(select({}, "numbered b", all_of(alike))));
}

}  // namespace rollup::core
