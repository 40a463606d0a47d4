#pragma once

#include <string>
#include <vector>

#include <fmt/core.h>

namespace rollup::test {

using Strings = std::vector<std::string>;

inline std::string join(const Strings& parts, const char* separator = ", ") {
    std::string text;
    for (const std::string& part : parts) text += (&part == parts.data() ? "" : separator) + part;
    return text;
}

/// Fills in a pattern that was chosen at run time, and that need not use every argument.
template <typename... Arguments>
std::string expand(const std::string& pattern, const Arguments&... arguments) {
    return fmt::vformat(pattern, fmt::make_format_args(arguments...));
}

}  // namespace rollup::test
