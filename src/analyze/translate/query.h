// One level of a query, clause by clause.
#pragma once

#include "analyze/translate/scope.h"

namespace rollup::analyze {

// How a correlated subquery is computed for all outer rows at once. correlation.cpp picks one of the three ways.
struct Link {
    // The distinct outer values, which the query's references are to. They are joined to its FROM.
    std::optional<Table> domain{};

    // Expressions of the query that it compared with outer values for equality.
    std::vector<Node*> keys{};

    // Conditions that were taken out of its WHERE. They come back bound.
    std::vector<Node*> conditions{};

    // Out: the columns of the result for the domain or the keys. Every clause treats them as partitions.
    Columns carried{};
};

// Adds the query's operators to the plan. It changes the tree.
Table translate(Builder& builder, Query* query, Scope* outer, Link& link);
Table translate(Builder& builder, Query* query, Scope* outer);

// The same up to the aggregate stage, for a query with aggregates but no GROUP BY whose rows are joined to `outer_rows`
// by `match`. Returns its select list, in which a row without a group has the aggregates of no input.
std::vector<Node*> translate_totals(Builder& builder, Query* query, Scope* outer, Link& link, NodeId& outer_rows,
                                    const std::function<std::vector<Node*>(const Columns&)>& match);

bool is_grouped(const Query* query);
bool is_total(const Query* query);  // grouped into one row

// Whether it only filters, joins and projects.
bool is_plain(const Query* query);

std::vector<Node*> visible_targets(const Query* query);

}  // namespace rollup::analyze
