#include "core/sql.h"

namespace rollup::core {
namespace {

constexpr size_t max_function_arguments = 100;
constexpr size_t line_width = 100;

std::string joined(const Strings& items, std::string_view separator) {
    std::string result;
    for (const std::string& item : items) {
        if (&item != items.data()) result += separator;
        result += item;
    }
    return result;
}

// A line break inside a quoted value or name belongs to it, and must stay as it is.
std::string indented(const std::string& text) {
    std::string result = "  ";
    char open_quote = 0;
    for (const char c : text) {
        result += c;
        if (c == open_quote) {
            open_quote = 0;
        } else if (open_quote == 0 && (c == '\'' || c == '"')) {
            open_quote = c;
        } else if (open_quote == 0 && c == '\n') {
            result += "  ";
        }
    }
    return result;
}

std::string connected(const Strings& conditions, std::string_view word, const char* none) {
    if (conditions.size() < 2) return conditions.empty() ? none : conditions[0];
    return joined(each(conditions, [](const std::string& condition) { return "(" + condition + ")"; }), word);
}

}  // namespace

std::string name(ColumnId column) { return "_c" + std::to_string(column); }

Strings names(const Columns& columns, std::string_view prefix) {
    return each(columns, [&](ColumnId column) { return std::string(prefix) + name(column); });
}

Strings operator+(Strings left, const Strings& right) {
    left.insert(left.end(), right.begin(), right.end());
    return left;
}

std::string commas(const Strings& items) { return joined(items, ", "); }

std::string all_of(const Strings& conditions) { return connected(conditions, " AND ", "true"); }

std::string any_of(const Strings& conditions) { return connected(conditions, " OR ", "false"); }

std::string as(const std::string& expression, const std::string& alias) {
    return expression == alias ? alias : expression + " AS " + alias;
}

std::string nested(const std::string& query, std::string_view alias) {
    return "(\n" + indented(query) + (alias.empty() ? "\n)" : "\n) ") + std::string(alias);
}

std::string select(const Strings& list, const std::string& from, const std::string& where) {
    std::string items = commas(list);
    if (items.size() > line_width) items = joined(list, ",\n       ");
    return "SELECT " + items + (from.empty() ? "" : "\nFROM " + from) + (where.empty() ? "" : "\nWHERE " + where);
}

std::string unmerged(const std::string& query) { return select({"*"}, nested(query + "\nOFFSET 0", "fenced")); }

std::string union_all(const Strings& queries) { return joined(queries, "\nUNION ALL\n"); }

std::string group_by(const Strings& keys) { return keys.empty() ? "" : "\nGROUP BY " + commas(keys); }

std::string image(const Strings& values) {
    if (values.empty()) return "''::bytea";
    if (values.size() <= max_function_arguments) return "rollup.image(" + commas(values) + ")";
    const auto middle = values.begin() + max_function_arguments;
    return image({image({values.begin(), middle}), image({middle, values.end()})});
}

Strings samples_of(const Strings& columns) {
    return each(columns, [](const std::string& column) { return as("rollup.first(" + column + ")", column); });
}

std::string literal(std::string_view text) {
    std::string result = "'";
    for (const char c : text) result.append(c == '\'' ? 2 : 1, c);
    return result + "'";
}

}  // namespace rollup::core
