// What differs between the versions of the server for code that edits queries and plans. These are server calls.
#pragma once

#include "pg/server.h"

namespace rollup::pg {

// Whether the current user has the rights that the executor would ask of this plan.
inline bool may_execute(const PlannedStmt* plan) {
#if PG_VERSION_NUM >= 160000
    return ExecCheckPermissions(plan->rtable, plan->permInfos, false);
#else
    return ExecCheckRTPerms(plan->rtable, false);
#endif
}

inline void append_range_table(Query* into, Query* from) {
#if PG_VERSION_NUM >= 160000
    CombineRangeTables(&into->rtable, &into->rteperminfos, from->rtable, from->rteperminfos);
#else
    into->rtable = list_concat(into->rtable, from->rtable);
#endif
}

// For a query with range table entries that come from a parser, or that are copies of another query's.
inline void take_permissions([[maybe_unused]] Query* into, [[maybe_unused]] const ParseState* from) {
#if PG_VERSION_NUM >= 160000
    into->rteperminfos = from->p_rteperminfos;
#endif
}

inline void copy_permissions([[maybe_unused]] Query* into, [[maybe_unused]] const Query* from) {
#if PG_VERSION_NUM >= 160000
    into->rteperminfos = static_cast<List*>(copyObjectImpl(from->rteperminfos));
#endif
}

// An expression with the columns of joins replaced by those of the tables.
inline Node* without_join_aliases(Query* query, Node* expression) {
#if PG_VERSION_NUM >= 160000
    return flatten_join_alias_vars(nullptr, query, expression);
#else
    return flatten_join_alias_vars(query, expression);
#endif
}

// For =, <>, < and their kin.
inline bool compares_by_order(Oid op) {
#if PG_VERSION_NUM >= 180000
    return get_op_index_interpretation(op) != NIL;
#else
    return get_op_btree_interpretation(op) != NIL;
#endif
}

// An entry for one row without columns.
inline RangeTblEntry* empty_entry() {
    RangeTblEntry* entry = makeNode(RangeTblEntry);
    entry->rtekind = RTE_RESULT;
    entry->eref = makeAlias("*RESULT*", NIL);
    return entry;
}

}  // namespace rollup::pg
