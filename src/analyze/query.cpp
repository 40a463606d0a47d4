#include "analyze/query.h"

#include "analyze/equality.h"
#include "analyze/grouping.h"
#include "pg/compat.h"

namespace rollup::analyze {

Table translate(Builder& builder, Query* query, Scope* outer) {
    if (query->hasRecursive) throw Unsupported{"the query is recursive"};
    const auto* table = PG_AS(RangeTblRef, static_cast<Node*>(list_length(query->jointree->fromlist) == 1
                                                                  ? linitial(query->jointree->fromlist)
                                                                  : nullptr));
    Scope scope(builder, query, outer);
    if (table == nullptr || scope.entry(table->rtindex)->rtekind != RTE_RELATION ||
        scope.entry(table->rtindex)->relkind == RELKIND_VIEW || query->hasSubLinks || query->hasWindowFuncs ||
        query->hasDistinctOn || query->limitCount != nullptr || query->limitOffset != nullptr ||
        query->rowMarks != NIL) {
        throw Unsupported{"the query does more than filter and aggregate one table"};
    }
    pg::call(pg::flatten_group_keys, query);
    NodeId node = scope.scan(table->rtindex);
    builder.filter(node, scope.bind(query->jointree->quals));
    query->targetList = reinterpret_cast<List*>(scope.bind(query->targetList));
    query->havingQual = scope.bind(query->havingQual);
    if (query->hasAggs || query->groupClause != NIL || query->groupingSets != NIL || query->havingQual != nullptr) {
        Columns carried;
        group(builder, node, query, carried);
        builder.filter(node, query->havingQual);
    }
    std::vector<Node*> targets;
    for (const TargetEntry* target : pg::items<TargetEntry>(query->targetList)) {
        if (!target->resjunk) targets.push_back(pg::node(target->expr));
    }
    Columns columns = builder.compute(node, targets);
    if (query->distinctClause != NIL) {
        columns =
            distinct(builder, node, core::each(columns, [&](ColumnId c) { return builder.reference(c); }), "DISTINCT");
    }
    return {node, columns};
}

}  // namespace rollup::analyze
