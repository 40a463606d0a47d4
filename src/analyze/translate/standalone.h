// Makes a part of a query into one that can be written out and run by itself.
#pragma once

#include "analyze/translate/scope.h"

namespace rollup::analyze {

// SELECT targets FROM entry. Without an entry it has no FROM.
Query* make_select(const std::vector<Node*>& targets, RangeTblEntry* entry = nullptr);

// A copy of a bound tree of some level, for use one level further in.
Node* one_level_in(void* tree);

// A copy of a query one level below `outer`, with the outer CTEs that it reads as its own. Nothing if that would change
// its meaning.
Query* with_outer_ctes(const Query* query, Scope* outer);

// The query in parentheses. Nothing if it would not read back the same.
std::optional<core::Expr> standalone_sql(Query* query);

}  // namespace rollup::analyze
