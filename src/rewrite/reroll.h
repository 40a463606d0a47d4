// Turns a query's aggregates over the rows of the sources into aggregates over a rollup's groups.
#pragma once

#include "rewrite/weighing.h"

namespace rollup::rewrite {

class Reroller {
public:
    // `same_groups` says that each group of the query is one group of the rollup's.
    Reroller(Keys& keys, bool same_groups);

    // Throws a Refusal if no rule gives the very same result. `direct` is its direct argument, as translated.
    Node* reroll(Aggref* call, Node* direct);

    // The same for the first or last element of an array_agg. Null if the node is none, or needs the whole array.
    Node* reroll_element(Node* node);

private:
    Node* by_any_rule(Aggref* call, Node* direct);
    Node* with_either_filter(Aggref* call, Node* (Reroller::*rule)(Aggref*, Node*));
    Node* from_parts(Aggref* call, Node* stored_filter);
    Node* weighed(Aggref* call, Node* stored_filter);
    Node* counted(Aggref* call);
    Node* as_stored(Aggref* call);
    [[noreturn]] void refuse(Aggref* call) const;

    Keys& keys_;
    Groups& groups_;
    StoredMeasures measures_;
    Weigher weigher_;
    bool same_groups_;
};

// Gives each aggregate of the expression that FILTER, or none for null.
Node* with_filter(Node* expression, Node* filter);

}  // namespace rollup::rewrite
