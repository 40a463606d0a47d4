// How a window function whose frame begins at the start of its partition goes on from a stored row.
#pragma once

#include "analyze/translate/frames.h"

namespace rollup::analyze {

// A function that can continue from its result for the earlier rows, if it is given that result as its first value. So
// floats are added in exactly the order in which the query adds them.
struct Running {
    std::string function;
    std::string value;
    Oid type;
    Oid collation = InvalidOid;
    std::string more_arguments{};

    // If not empty, the result is the state of an aggregate that starts from this, and `function` is its transition.
    std::string initial{};

    // SQL for it over some rows, and over rows of which the first may be a seed that has it in the column `state`.
    [[nodiscard]] std::string fresh(const std::string& filter, const std::string& over) const;
    [[nodiscard]] std::string resumed(ColumnId state, const std::string& filter, const std::string& over) const;
};

struct Resumption {
    std::vector<Running> totals;
    std::function<std::string(const core::Strings&)>
        // The call's result from those of `totals`. Unset if the only total is the result.
        finish{};
};

std::optional<Resumption> resumption_of(const WindowCall& call);

}  // namespace rollup::analyze
