// How far a window function reads, and what must be stored for that.
#pragma once

#include "analyze/translate/builder.h"

namespace rollup::analyze {

// A call whose arguments and filter are bound.
struct WindowCall {
    ColumnId column;
    const WindowFunc* function;
    const WindowClause* window;
    std::vector<Node*> arguments;
    core::Expr call{};     // with its filter, and without OVER
    std::string filter{};  // the condition alone
    std::string frame{};

    // Whether it calls a function of the server's own with one of these names.
    [[nodiscard]] bool is(std::initializer_list<std::string_view> names) const;
};

// Whether it needs only the rows near a row, and perhaps one that stands for all earlier ones.
bool has_limited_reach(const WindowCall& call);

// Such calls as the functions of a stage, with the states that they are resumed from.
std::vector<core::OrderedWindow::Function> ordered_functions(Builder& builder, const std::vector<WindowCall>& calls,
                                                             bool has_ties);

}  // namespace rollup::analyze
