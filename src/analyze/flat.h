// One level of a query in a form that does not depend on how its FROM was written.
//
// The *spine* of FROM is what no outer join can pad. A condition on the spine may as well stand in WHERE, and a table
// there gives the same result whether its rows come one by one or in groups.
#pragma once

#include "pg/nodes.h"

namespace rollup::analyze {

struct FlatQuery {
    Query* query;  // a copy, in which the plain subqueries and views of the spine have been opened up

    std::vector<Node*> conditions;     // taken out of WHERE and the spine's inner joins
    std::vector<int> tables;           // the spine's, as indexes of the range table
    std::vector<int> padded_tables{};  // the others
    bool has_other_items = false;
    bool has_outer_join = false;

    [[nodiscard]] RangeTblEntry* entry(int index) const { return rt_fetch(index, query->rtable); }
};

// Afterwards no expression refers to a column of a join.
FlatQuery flatten(const Query* query);

// Like pg::rewrite, but the depth is 0 for the query's own expressions.
Query* rewrite_level(const Query* query, const pg::Replacer& replace);

// The query behind a subquery or a view, or null.
Query* inner_query(const RangeTblEntry* entry);

// The expressions of GROUP BY.
std::vector<Node*> group_expressions(const Query* query);

// Whether its only effect on the rows of its FROM is a DISTINCT.
bool is_distinct_only(const Query* query);

}  // namespace rollup::analyze
