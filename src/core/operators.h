// The operators that a plan is made of. Each has its rules in the file of its name under operators/.
//
// Every operator says which nodes it reads (inputs), which columns it can give (provides), and which it then needs
// (prune, which also drops what nobody asked for). What it computes, whatever its SQL, goes into the fingerprint
// (structure). If it looks rows up in its inputs, it says by what (searches), so that stages get those indexes.
//
// A linear operator stores nothing. It gives SQL for its rows (current) and for their signed changes (changes).
// A stage keeps its rows in a table. It gives SQL for all of them (fill), works out a patch to that table, and says
// whether that takes more than the changes (recomputes).
#pragma once

#include "core/operators/extending.h"
#include "core/operators/grouping.h"
#include "core/operators/joining.h"
#include "core/operators/linear.h"
#include "core/operators/repeating.h"

namespace rollup::core {

using Operator = boost::mp11::mp_append<LinearOperators, JoiningOperators, GroupingOperators, ExtendingOperators,
                                        RepeatingOperators>;

template <typename Op>
concept Stage = requires(const Op& op) {
    op.layout();
};

// Whether a stage may change though none of its inputs has.
inline bool always_runs(const Operator& any) {
    return std::visit(
        [](const auto& op) {
            if constexpr (requires { op.always; }) return op.always;
            return false;
        },
        any);
}

inline bool is_stage(const Operator& any) {
    return std::visit([]<typename Op>(const Op&) { return Stage<Op>; }, any);
}

}  // namespace rollup::core
