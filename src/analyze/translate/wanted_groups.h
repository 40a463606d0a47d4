// Keeps a correlated subquery from storing groups that no outer row asks for:
//
//   SELECT ... FROM sales s JOIN parts p ON p.id = s.part
//   WHERE p.brand = 'x' AND s.units < (SELECT avg(units) FROM sales WHERE part = p.id)
//
// Only the sales of parts of that brand need an average. The price is that when a part gets that brand, its sales must
// be read. So this is done only where the outer query would read those same rows anyway, as here.
#pragma once

#include "analyze/translate/scope.h"

namespace rollup::analyze {

// Drops rows of `inner` that the equalities in `match` can pair with no row of `outer`.
void keep_wanted_groups(Scope& scope, NodeId outer, NodeId& inner, const std::vector<Node*>& match);

}  // namespace rollup::analyze
