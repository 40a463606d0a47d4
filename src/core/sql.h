// Pieces of SQL text, laid out for a person to read.
#pragma once

#include "core/standard.h"

namespace rollup::core {

using Strings = std::vector<std::string>;

// Columns are numbered across a whole plan, so that a name means the same in every statement.
using ColumnId = int;
using Columns = std::vector<ColumnId>;
using ColumnSet = std::set<ColumnId>;

std::string name(ColumnId column);
Strings names(const Columns& columns, std::string_view prefix = "");

// An expression over a plan's columns.
struct Expr {
    std::string sql;
    Columns columns{};

    [[nodiscard]] bool is_column() const { return columns.size() == 1 && sql == name(columns[0]); }
    static Expr of(ColumnId column) { return {name(column), {column}}; }
};

Strings operator+(Strings left, const Strings& right);
std::string commas(const Strings& items);
std::string all_of(const Strings& conditions);  // "true" for none
std::string any_of(const Strings& conditions);  // "false" for none

std::string as(const std::string& expression, const std::string& alias);
std::string nested(const std::string& query, std::string_view alias = "");
std::string select(const Strings& list, const std::string& from, const std::string& where = "");
std::string unmerged(const std::string& query);  // the same rows, which the planner works out on their own
std::string union_all(const Strings& queries);
std::string group_by(const Strings& keys);  // empty for none

// The bytes of the values. Equal images mean values that nothing can tell apart, whatever their types.
std::string image(const Strings& values);

// A select list with each column's value in some row of the group, under the column's own name.
Strings samples_of(const Strings& columns);

std::string literal(std::string_view text);

// Calls `make` for each element and collects the results.
template <typename Range, typename Make>
auto each(const Range& range, Make make) {
    std::vector<std::decay_t<decltype(make(*std::begin(range)))>> result;
    for (const auto& element : range) result.push_back(make(element));
    return result;
}

template <typename Range, typename Value>
bool holds(const Range& range, const Value& value) {
    return std::ranges::find(range, value) != std::ranges::end(range);
}

}  // namespace rollup::core
