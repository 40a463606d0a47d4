#pragma once

#include "analyze/translate/scope.h"

namespace rollup::analyze {

// Adds the stages for the query's windows, and makes its target list refer to them.
void add_windows(Scope& scope, NodeId& rows, const Columns& carried);

// An ORDER BY list for clauses whose targets are columns.
core::Expr sort_order(List* clauses, const Query* query);

// The columns of such clauses, after the carried ones.
Columns partition_keys(const Builder& builder, List* clauses, const Query* query, const Columns& carried);

// Adds a stage that computes whole partitions.
void add_window_stage(Builder& builder, NodeId& rows, const Columns& keys, std::vector<core::Computed> functions,
                      const std::string& subject);

}  // namespace rollup::analyze
