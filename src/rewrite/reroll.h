// Turns a query's aggregates over the rows of the sources into aggregates over a rollup's groups.
#pragma once

#include "core/measures.h"
#include "rewrite/keys.h"

namespace rollup::rewrite {

class Reroller {
public:
    // `same_groups` says that each group of the query is one group of the rollup's.
    Reroller(const analyze::Summary& summary, Keys& keys, bool same_groups);

    // Throws a Refusal if no rule gives the very same result.
    Node* reroll(Aggref* call);

private:
    struct Measure {
        Aggref* call;
        const core::Expr* finish;
        const core::Strings* parts;
    };

    Node* over_keys(Aggref* call);
    Node* counted(Aggref* call);
    Node* from_parts(Aggref* call, Node* stored_filter, Node* filter);
    Node* from_extremes(Aggref* call, Node* stored_filter, Node* filter);
    Node* as_stored(Aggref* call);
    std::optional<core::ColumnId> find_part(const std::string& name, Aggref* call, Node* stored_filter);

    const analyze::Summary& summary_;
    Keys& keys_;
    bool same_groups_;
    std::vector<Measure> measures_;
};

}  // namespace rollup::rewrite
