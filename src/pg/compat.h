// Every difference between PostgreSQL 15, 16, 17 and 18. These are server calls: wrap them like any other.
#pragma once

#include "pg/server.h"

namespace rollup::pg {

inline bool owns_relation(Oid relation, Oid role) {
#if PG_VERSION_NUM >= 160000
    return object_ownercheck(RelationRelationId, relation, role);
#else
    return pg_class_ownercheck(relation, role);
#endif
}

inline List* parse_qualified_name(const char* text) {
#if PG_VERSION_NUM >= 160000
    return stringToQualifiedNameList(text, nullptr);
#else
    return stringToQualifiedNameList(text);
#endif
}

inline void run_executor(QueryDesc* query, uint64 count) {
#if PG_VERSION_NUM >= 180000
    ExecutorRun(query, ForwardScanDirection, count);
#else
    ExecutorRun(query, ForwardScanDirection, count, count == 0 && !query->already_executed);
#endif
}

inline Oid primary_key_index(Relation table) {
#if PG_VERSION_NUM >= 180000
    return RelationGetPrimaryKeyIndex(table, false);
#else
    return RelationGetPrimaryKeyIndex(table);
#endif
}

// For a new row. Both return the indexes whose constraints are deferred.
inline List* insert_index_entries(ResultRelInfo* target, TupleTableSlot* row, EState* state) {
#if PG_VERSION_NUM >= 160000
    return ExecInsertIndexTuples(target, row, state, false, false, nullptr, NIL, false);
#else
    return ExecInsertIndexTuples(target, row, state, false, false, nullptr, NIL);
#endif
}

inline List* update_with_indexes(ResultRelInfo* target, ItemPointer tid, TupleTableSlot* row, EState* state) {
#if PG_VERSION_NUM >= 160000
    TU_UpdateIndexes which = TU_None;
    simple_table_tuple_update(target->ri_RelationDesc, tid, row, state->es_snapshot, &which);
    if (which == TU_None) return NIL;
    return ExecInsertIndexTuples(target, row, state, true, false, nullptr, NIL, which == TU_Summarizing);
#else
    bool needs_entries = false;
    simple_table_tuple_update(target->ri_RelationDesc, tid, row, state->es_snapshot, &needs_entries);
    return needs_entries ? ExecInsertIndexTuples(target, row, state, true, false, nullptr, NIL) : NIL;
#endif
}

inline IndexScanDesc begin_index_scan(Relation table, Relation index, Snapshot snapshot, int keys) {
#if PG_VERSION_NUM >= 180000
    return index_beginscan(table, index, snapshot, nullptr, keys, 0);
#else
    return index_beginscan(table, index, snapshot, keys, 0);
#endif
}

// Gives the executor state a range table that holds just this relation.
inline void init_range_table(EState* state, Relation relation) {
    RangeTblEntry* entry = makeNode(RangeTblEntry);
    entry->rtekind = RTE_RELATION;
    entry->relid = RelationGetRelid(relation);
    entry->relkind = relation->rd_rel->relkind;
    entry->rellockmode = RowExclusiveLock;
#if PG_VERSION_NUM >= 160000
    List* permissions = NIL;
    addRTEPermissionInfo(&permissions, entry);
#endif
#if PG_VERSION_NUM >= 180000
    ExecInitRangeTable(state, list_make1(entry), permissions, bms_make_singleton(1));
#elif PG_VERSION_NUM >= 160000
    ExecInitRangeTable(state, list_make1(entry), permissions);
#else
    ExecInitRangeTable(state, list_make1(entry));
#endif
}

// From 18 on, a grouped query's expressions point to its keys. This puts the keys' own expressions back.
inline void flatten_group_keys([[maybe_unused]] Query* query) {
#if PG_VERSION_NUM >= 180000
    if (!query->hasGroupRTE) return;
    query->targetList = (List*)flatten_group_exprs(nullptr, query, (Node*)query->targetList);
    query->havingQual = flatten_group_exprs(nullptr, query, query->havingQual);
#endif
}

// The expression of a virtual generated column, which no stored row holds, or null.
inline Node* virtual_column([[maybe_unused]] Relation relation, [[maybe_unused]] int attribute) {
#if PG_VERSION_NUM >= 180000
    if (TupleDescAttr(RelationGetDescr(relation), attribute - 1)->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL) {
        return build_generation_expression(relation, attribute);
    }
#endif
    return nullptr;
}

inline Bitmapset* selected_columns([[maybe_unused]] const Query* query, RangeTblEntry* entry) {
#if PG_VERSION_NUM >= 160000
    return getRTEPermissionInfo(query->rteperminfos, entry)->selectedCols;
#else
    return entry->selectedCols;
#endif
}

// A Var for each column of a range table entry.
inline List* columns_of_entry(RangeTblEntry* entry) {
    List* columns = NIL;
#if PG_VERSION_NUM >= 180000
    expandRTE(entry, 1, 0, VAR_RETURNING_DEFAULT, -1, true, nullptr, &columns);
#else
    expandRTE(entry, 1, 0, -1, true, nullptr, &columns);
#endif
    return columns;
}

inline void require_no_rights([[maybe_unused]] Query* query, RangeTblEntry* entry) {
#if PG_VERSION_NUM >= 160000
    getRTEPermissionInfo(query->rteperminfos, entry)->requiredPerms = 0;
#else
    entry->requiredPerms = 0;
#endif
}

// Puts a subquery in the place of a table, as the rewriter does for a view.
inline void become_subquery(RangeTblEntry* entry, Query* query) {
    entry->rtekind = RTE_SUBQUERY;
    entry->subquery = query;
    entry->inh = false;
    entry->tablesample = nullptr;
#if PG_VERSION_NUM >= 160000
    entry->relkind = RELKIND_VIEW;
#else
    entry->relid = InvalidOid;
    entry->relkind = 0;
    entry->requiredPerms = 0;
#endif
}

// From 18 on, NOT NULL is also a row of pg_constraint, which may be validated later.
inline constexpr bool not_null_may_be_invalid = PG_VERSION_NUM >= 180000;

inline bool is_not_null(Relation relation, int attribute) {
#if PG_VERSION_NUM >= 180000
    // A NOT NULL constraint may be NOT VALID.
    if (TupleDescCompactAttr(RelationGetDescr(relation), attribute - 1)->attnullability == ATTNULLABLE_INVALID) {
        return false;
    }
#endif
    return TupleDescAttr(RelationGetDescr(relation), attribute - 1)->attnotnull;
}

inline Path* foreign_path(PlannerInfo* root, RelOptInfo* rel, double rows, Cost startup, Cost total, Relids outer) {
#if PG_VERSION_NUM >= 180000
    return (Path*)create_foreignscan_path(root, rel, nullptr, rows, 0, startup, total, NIL, outer, nullptr, NIL, NIL);
#elif PG_VERSION_NUM >= 170000
    return (Path*)create_foreignscan_path(root, rel, nullptr, rows, startup, total, NIL, outer, nullptr, NIL, NIL);
#else
    return (Path*)create_foreignscan_path(root, rel, nullptr, rows, startup, total, NIL, outer, nullptr, NIL);
#endif
}

// The walkers took untyped callbacks before 16.
using Walker = bool (*)(Node*, void*);
using Mutator = Node* (*)(Node*, void*);
#if PG_VERSION_NUM >= 160000
inline Walker callback(Walker walker) { return walker; }
inline Mutator callback(Mutator mutator) { return mutator; }
#else
template <typename Result>
auto callback(Result (*function)(Node*, void*)) {
    return reinterpret_cast<Result (*)()>(reinterpret_cast<void (*)()>(function));
}
#endif

inline bool sets_expression([[maybe_unused]] const AlterTableCmd* step) {
#if PG_VERSION_NUM >= 170000
    return step->subtype == AT_SetExpression;
#else
    return false;
#endif
}

inline bool is_infinite([[maybe_unused]] const Interval* interval, [[maybe_unused]] bool negative) {
#if PG_VERSION_NUM >= 170000
    return negative ? INTERVAL_IS_NOBEGIN(interval) : INTERVAL_IS_NOEND(interval);
#else
    return false;
#endif
}

}  // namespace rollup::pg
