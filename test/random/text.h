#pragma once

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/core.h>

namespace rollup::test {

using Strings = std::vector<std::string>;

inline std::string join(const Strings& parts, const char* separator = ", ") {
    std::string text;
    for (const std::string& part : parts) text += (&part == parts.data() ? "" : separator) + part;
    return text;
}

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// The names and numbers in a piece of SQL, and each other character but spaces by itself.
inline Strings words_of(const std::string& sql) {
    Strings words;
    bool in_word = false;
    for (const char c : sql) {
        const bool is_letter = std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
        if (is_letter && in_word) {
            words.back() += c;
        } else if (c != ' ') {
            words.emplace_back(1, c);
        }
        in_word = is_letter;
    }
    return words;
}

inline bool mentions(const std::string& sql, const std::string& name) {
    const Strings words = words_of(sql);
    return std::find(words.begin(), words.end(), name) != words.end();
}

/// Fills in a pattern that was chosen at run time, and that need not use every argument.
template <typename... Arguments>
std::string expand(const std::string& pattern, const Arguments&... arguments) {
    return fmt::vformat(pattern, fmt::make_format_args(arguments...));
}

}  // namespace rollup::test
