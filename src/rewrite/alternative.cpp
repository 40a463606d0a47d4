#include "rewrite/alternative.h"

#include "pg/catalog.h"
#include "pg/nodes.h"
#include "pg/planner.h"

namespace rollup::rewrite {
namespace {

// What it takes to test one bucket, in units of cpu_operator_cost.
constexpr double operators_for_each_bucket = 40;

List* relations_of(const PlannedStmt* plan) {
    List* relations = NIL;
    for (const RangeTblEntry* entry : pg::items<RangeTblEntry>(plan != nullptr ? plan->rtable : NIL)) {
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
        other.relations = pg::call(list_difference_oid,
                                   pg::call(list_union_oid, relations_of(other.plan), relations_of(other.ragged)),
                                   relations_of(plan));
        other.indexes = lock_with_indexes(other.relations);
        List* uses = pg::list_of(core::each(other.uses, as_list));
        pg::call([&] {
            entry->values_lists = lappend(entry->values_lists,
                                          list_make5(other.plan, uses, other.ragged, other.relations, other.indexes));
        });
        for (PlannedStmt* hidden : {other.plan, other.ragged}) {
            if (hidden == nullptr) continue;
            hidden->queryId = plan->queryId;
            plan->relationOids = pg::call(list_concat, plan->relationOids, hidden->relationOids);
            plan->invalItems = pg::call(list_concat, plan->invalItems, hidden->invalItems);
            plan->transientPlan = plan->transientPlan || hidden->transientPlan;
            plan->dependsOnRole = plan->dependsOnRole || hidden->dependsOnRole;
        }
    }
    plan->rtable = pg::call(lappend, plan->rtable, static_cast<void*>(entry));
}

Cost cost_of(const Alternative& alternative) {
    Cost cost = alternative.plan->planTree->total_cost;
    for (const Use& use : alternative.uses) {
        cost += cost_of_use;
        for (Split split : use.splits) {
            for (Node** statement : split.statements()) {
                const Plan* plan = castNode(PlannedStmt, *statement)->planTree;
                cost += plan->total_cost + plan->plan_rows * operators_for_each_bucket * cpu_operator_cost;
            }
        }
    }
    return cost;
}

ParamListInfo parameters_for(const std::vector<Use>& uses, ParamListInfo own) {
    if (std::ranges::all_of(uses, [](const Use& use) { return use.splits.empty(); })) return own;
    return pg::call([&] {
        const ParamListInfoData* values = copyParamList(own);
        ParamListInfo all = makeParamList(uses.back().last_parameter);
        for (int i = 0; i < all->numParams; i++)
            all->params[i] = values != nullptr && i < std::min(values->numParams, uses[0].parameters_before)
                                 ? values->params[i]
                                 : ParamExternData{0, true, 0, InvalidOid};
        return all;
    });
}

bool has_alternatives(const PlannedStmt* plan) {
    if (plan->rtable == NIL) return false;
    const auto* entry = llast_node(RangeTblEntry, plan->rtable);
    return entry->rtekind == RTE_RESULT && entry->values_lists != NIL;
}

std::vector<Alternative> alternatives_of(const PlannedStmt* plan) {
    return core::each(pg::items<List>(llast_node(RangeTblEntry, plan->rtable)->values_lists), [](const List* fields) {
        return Alternative{linitial_node(PlannedStmt, fields),
                           core::each(pg::items<List>(lsecond_node(List, fields)), use_from),
                           static_cast<PlannedStmt*>(lthird(fields)), static_cast<List*>(lfourth(fields)),
                           static_cast<List*>(llast(fields))};
    });
}

}  // namespace rollup::rewrite
