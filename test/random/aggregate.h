#pragma once

#include "random/expression.h"
#include "random/feature_groups.h"

namespace rollup::test {

struct AggregateCall {
    Expr expr;
    /// The last digits depend on the order of the rows. Nothing may be computed from it: only the oracle's
    /// tolerance can judge it.
    bool rounded = false;
};

AggregateCall any_aggregate(Dice& dice, const Scope& scope, const Features& features, bool may_be_rounded);
/// One that is kept in another way when its group is large.
Expr large_group_aggregate(Dice& dice, const Scope& scope, const Features& features);
/// An aggregate as a window function. `over` is the OVER clause.
Expr window_aggregate(Dice& dice, const Scope& scope, const Features& features, const std::string& over);

}  // namespace rollup::test
