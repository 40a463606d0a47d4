#include "rewrite/alternative.h"

#include "pg/catalog.h"
#include "pg/nodes.h"
#include "pg/planner.h"

namespace rollup::rewrite {
namespace {

List* use_as_list(const Use& use) {
    List* edges = pg::list_of(use.edges);
    return pg::call([&] {
        List* columns = NIL;
        for (const core::ColumnId column : use.columns) columns = lappend_int(columns, column);
        const auto fingerprint = static_cast<uint64>(use.fingerprint);
        return list_make4(
            list_make3_oid(use.table, static_cast<Oid>(fingerprint >> 32U), static_cast<Oid>(fingerprint)),
            list_make2_int(use.number, static_cast<int>(use.dependence)), columns, edges);
    });
}

Use use_from_list(const List* list) {
    const std::vector<List*> fields = pg::items<List>(list);
    return {linitial_oid(fields[0]),
            static_cast<int64>((uint64{lsecond_oid(fields[0])} << 32U) | lthird_oid(fields[0])),
            linitial_int(fields[1]),
            pg::items<int>(fields[2]),
            static_cast<Dependence>(lsecond_int(fields[1])),
            pg::items<List>(fields[3])};
}

List* relations_of(const PlannedStmt* plan) {
    List* relations = NIL;
    for (const RangeTblEntry* entry : pg::items<RangeTblEntry>(plan->rtable)) {
        if (entry->rtekind == RTE_RELATION) relations = pg::call(lappend_oid, relations, entry->relid);
    }
    return relations;
}

}  // namespace

List* lock_with_indexes(const List* relations) {
    List* indexes = NIL;
    for (const Oid relation : pg::items<Oid>(relations)) {
        List* own = pg::call(RelationGetIndexList, pg::OpenRelation(relation, AccessShareLock).get());
        for (const Oid index : pg::items<Oid>(own)) pg::call(LockRelationOid, index, AccessShareLock);
        indexes = pg::call(list_concat, indexes, own);
    }
    return indexes;
}

void hide_in(PlannedStmt* plan, std::vector<Alternative> alternatives) {
    RangeTblEntry* entry = pg::call([] { return pg::empty_entry(); });
    for (Alternative& other : alternatives) {
        other.relations = pg::call(list_difference_oid, relations_of(other.plan), relations_of(plan));
        other.indexes = lock_with_indexes(other.relations);
        List* uses = pg::list_of(core::each(other.uses, use_as_list));
        other.plan->queryId = plan->queryId;
        pg::call([&] {
            entry->values_lists =
                lappend(entry->values_lists, list_make4(other.plan, uses, other.relations, other.indexes));
            plan->relationOids = list_concat(plan->relationOids, other.plan->relationOids);
            plan->invalItems = list_concat(plan->invalItems, other.plan->invalItems);
        });
        plan->transientPlan = plan->transientPlan || other.plan->transientPlan;
        plan->dependsOnRole = plan->dependsOnRole || other.plan->dependsOnRole;
    }
    plan->rtable = pg::call(lappend, plan->rtable, static_cast<void*>(entry));
}

bool has_alternatives(const PlannedStmt* plan) {
    if (plan->rtable == NIL) return false;
    const auto* entry = llast_node(RangeTblEntry, plan->rtable);
    return entry->rtekind == RTE_RESULT && entry->values_lists != NIL;
}

std::vector<Alternative> alternatives_of(const PlannedStmt* plan) {
    return core::each(pg::items<List>(llast_node(RangeTblEntry, plan->rtable)->values_lists), [](const List* fields) {
        return Alternative{linitial_node(PlannedStmt, fields),
                           core::each(pg::items<List>(lsecond_node(List, fields)), use_from_list),
                           static_cast<List*>(lthird(fields)), static_cast<List*>(lfourth(fields))};
    });
}

}  // namespace rollup::rewrite
