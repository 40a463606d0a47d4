#include "core/evaluation.h"

namespace rollup::core {
namespace {

const std::string& text_of(const Computed& computed, bool quick) {
    return quick && !computed.quick.empty() ? computed.quick : computed.expression.sql;
}

std::string mapped(const Map& map, const std::string& rows, const Columns& out, const Strings& extra) {
    Strings list;
    for (const ColumnId column : out) {
        if (std::ranges::count(map.computed, column, &Computed::column) == 0) list.push_back(name(column));
    }
    for (const Computed& computed : map.computed) list.push_back(as(computed.expression.sql, name(computed.column)));
    return select(names(out) + extra, nested(select(list + extra, nested(rows, "input")), "mapped"));
}

// `quick` selects Computed::quick, for rows that are not looked up through an index.
std::string projected(const Map& map, const std::string& rows, const Columns& out, const Strings& extra,
                      const Columns& fenced, bool quick) {
    // A set-returning function multiplies the rows even if nobody reads its column.
    if (map.returns_sets) return mapped(map, rows, out, extra);
    Strings list;
    Strings beside;
    for (const ColumnId column : out) {
        const auto found = std::ranges::find(map.computed, column, &Computed::column);
        list.push_back(found == map.computed.end() ? name(column) : as(text_of(*found, quick), name(column)));
        if (!quick && holds(fenced, column)) beside.push_back(std::exchange(list.back(), name(column)));
    }
    std::string from = nested(rows, "input");
    // With the fence around the expressions alone, an index can still find the rows by their other columns.
    if (!beside.empty()) from += "\nCROSS JOIN LATERAL " + nested(select(beside, "") + "\nOFFSET 0", "fenced");
    const std::string query = select(list + extra, from);
    return quick && !fenced.empty() ? unmerged(query) : query;
}

}  // namespace

ColumnId Map::original(ColumnId column) const {
    const auto found = std::ranges::find(computed, column, &Computed::column);
    return found != computed.end() && found->expression.is_column() ? found->expression.columns[0] : column;
}

Provided Map::provides() const {
    return {each(computed, [](const Computed& c) { return c.column; }), {input}};
}

ColumnSet Map::prune(const ColumnSet& needed) {
    std::erase_if(computed, [&](const Computed& c) { return !returns_sets && !needed.contains(c.column); });
    ColumnSet reads = needed;
    for (const Computed& c : computed) reads = with(std::move(reads), c.expression.columns);
    return reads;
}

Strings Map::current(Evaluation& run, const Columns& out) const {
    return each(run.branches(input),
                [&](const std::string& rows) { return projected(*this, rows, out, {}, run.fenced(), run.filling()); });
}

Changes Map::changes(Evaluation& run, const Columns& out) const {
    const Changes& below = run.changes(input);
    if (!below) return {};
    return {projected(*this, below.query, out, {column::sign}, run.fenced(), true), false, below.net && !returns_sets};
}

Strings Map::structure() const { return {"map", listed(computed)}; }

}  // namespace rollup::core
