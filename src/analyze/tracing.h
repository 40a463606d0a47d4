// Follows an output column of a query down through its subqueries, views and CTEs.
#pragma once

#include "core/plan.h"
#include "pg/error.h"

namespace rollup::analyze {

// The query of a subquery, a view or a CTE that is not recursive, or null. `levels` end with the entry's own.
Query* query_behind(const RangeTblEntry* entry, const std::vector<Query*>& levels);

// The levels around that query. A CTE counts them from the query that defines it.
std::vector<Query*> levels_around(const RangeTblEntry* entry, const std::vector<Query*>& levels);

bool reads_one_item(const Query* query);

// An output expression, with the columns of subqueries replaced by what they are.
struct Traced {
    Node* expression;
    bool partitions_rows;  // each input row counts in one output row at most
};

// A cache, so that a view is read once for all output columns, and a subquery's column is traced once for all its uses.
struct Known {
    std::map<const RangeTblEntry*, Query*> views;
    std::map<std::tuple<std::vector<Query*>, Query*, int, bool>, Traced> columns;

    Query* behind(const RangeTblEntry* entry, const std::vector<Query*>& levels) {
        if (entry->rtekind != RTE_RELATION) return query_behind(entry, levels);
        if (!views.contains(entry)) views[entry] = query_behind(entry, levels);
        return views[entry];
    }
};

// With `by_name`, it goes on below GROUP BY, and a table's column becomes its name.
Traced trace(Known& known, Query* query, int column, std::vector<Query*> levels, bool by_name = false);

}  // namespace rollup::analyze
