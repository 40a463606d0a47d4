#include "capture/trigger/copy.h"

#include "analyze/facts/table_kinds.h"
#include "capture/targets.h"
#include "capture/trigger/shortcut.h"
#include "catalog/own_tables.h"
#include "pg/catalog.h"
#include "pg/nodes.h"

extern "C" {
#include "commands/copy.h"
#include "commands/copyfrom_internal.h"
#include "parser/parse_func.h"
#include "utils/fmgrprotos.h"
}

namespace rollup::capture {
namespace {

struct CopyCondition {
    ExprState condition;
    ExprState* own;  // the command's own WHERE condition, or null if it had none
    MemoryContextCallback at_end;
    int routed;
};

// The next four are server code.
void begin_copy(CopyCondition& copy, EState* executor) {
    copy.at_end = {[](void* ended) { end_shortcuts(static_cast<EState*>(ended)); }, executor, nullptr};
    MemoryContextRegisterResetCallback(executor->es_query_cxt, &copy.at_end);
    begin_shortcuts(executor);
}

Datum test_row(ExprState* condition, ExprContext* row, bool* is_null) {
    auto& copy = *reinterpret_cast<CopyCondition*>(condition);
    if (copy.at_end.arg == nullptr) begin_copy(copy, row->ecxt_estate);
    copy.routed = begin_routed_shortcuts(row->ecxt_estate, copy.routed);
    *is_null = false;
    return copy.own != nullptr ? ExecEvalExpr(copy.own, row, is_null) : BoolGetDatum(true);
}

List* copying_name() { return list_make2(makeString(pstrdup("rollup")), makeString(pstrdup("copying"))); }

// A writer need not have any right on the extension's schema, and then COPY takes no shortcut.
bool may_call_copying() {
    const auto has = [](PGFunction privilege, Oid object, const char* right) {
        return DatumGetBool(DirectFunctionCall2(privilege, ObjectIdGetDatum(object), CStringGetTextDatum(right)));
    };
    return has(has_schema_privilege_id, get_namespace_oid("rollup", false), "USAGE") &&
           has(has_function_privilege_id, LookupFuncName(copying_name(), 0, nullptr, false), "EXECUTE");
}

bool is_captured(const RangeVar* name) {
    // COPY itself begins with this lock.
    const Oid table = pg::call([&] { return RangeVarGetRelid(name, RowExclusiveLock, true); });
    // Citus takes COPY over, and refuses a WHERE condition.
    if (table == InvalidOid || !analyze::unknown_table_kind(table).empty()) return false;
    const pg::OpenRelation relation(table, NoLock);
    return !std::ranges::all_of(targets_of(relation.get()).list, &Target::from_wal);
}

}  // namespace

PlannedStmt* with_copy_shortcut(PlannedStmt* statement) {
    const auto* command = PG_AS(CopyStmt, statement->utilityStmt);
    if (!takes_shortcuts || command == nullptr || !command->is_from || !catalog::is_updated()) return statement;
    if (!is_captured(command->relation) || !pg::call([] { return may_call_copying(); })) return statement;
    return pg::call([&] {
        auto* changed = static_cast<PlannedStmt*>(copyObjectImpl(statement));
        Node*& condition = castNode(CopyStmt, changed->utilityStmt)->whereClause;
        Node* term = pg::node(makeFuncCall(copying_name(), NIL, COERCE_EXPLICIT_CALL, -1));
        condition = condition != nullptr ? pg::node(makeBoolExpr(AND_EXPR, list_make2(term, condition), -1)) : term;
        return changed;
    });
}

void on_copying(Oid function) {
    const ErrorContextCallback* context = error_context_stack;
    if (context == nullptr || context->callback != CopyFromErrorCallback) return;
    auto* state = static_cast<CopyFromState>(context->arg);
    if (state->qualexpr == nullptr || state->qualexpr->evalfunc == test_row) return;
    const List* terms = castNode(List, state->whereClause);
    auto* copy = new (MemoryContextAlloc(GetMemoryChunkContext(state->qualexpr), sizeof(CopyCondition)))
        CopyCondition{{}, state->qualexpr, {}, 0};
    const auto* first = PG_AS(FuncExpr, static_cast<Node*>(linitial(terms)));
    if (list_length(terms) == 1 && first != nullptr && first->funcid == function) copy->own = nullptr;
    NodeSetTag(&copy->condition, T_ExprState);
    copy->condition.flags = EEO_FLAG_IS_QUAL;
    copy->condition.evalfunc = test_row;
    state->qualexpr = &copy->condition;
}

}  // namespace rollup::capture
