// A part of the query that has no rule becomes a stage that is run again and compared. The rest stays incremental.
//
// Whoever catches Unsupported calls one of these functions for the part that threw it. They rethrow if the part cannot
// stand alone, so that the smallest part that can is the one that is run again.
#pragma once

#include "analyze/translate/lateral.h"

namespace rollup::analyze {

// For rollup.explain.
struct Excuse {
    std::string subject;
    std::string reason;
};

// A bound query one level below `outer`. If it refers to columns, it is put beside `rows` as LATERAL would.
Table rerun_query(Builder& builder, Scope* outer, std::optional<NodeId> rows, const Query* query,
                  const OuterCondition& condition, const Excuse& excuse);

// The same for a subquery, a CTE or a function in FROM.
Table rerun_entry(Scope& scope, std::optional<NodeId> rows, const RangeTblEntry* entry, const OuterCondition& condition,
                  const std::string& reason);

// The same for a table or view, whose columns it defines.
NodeId rerun_relation(Scope& scope, int index, const std::string& reason);

// Takes out of `conditions` those that a relation's stage can apply before it stores a row.
void narrow_rerun(Builder& builder, NodeId relation, std::vector<Node*>& conditions);

// Adds a column to `rows` for a bound expression, which is worked out for the distinct values of its columns.
Node* rerun_value(Builder& builder, Scope* scope, NodeId& rows, Node* expression, const Excuse& excuse);

// The one row of an expression without columns.
Table rerun_constant(Builder& builder, Node* expression, const Excuse& excuse);

// These throw for a relation or subquery that has to be run again as a whole, or that is best so.
void require_watched(const Builder& builder, const RangeTblEntry* relation);
void require_something_watched(const Builder& builder, Scope* outer, const Query* query);

}  // namespace rollup::analyze
