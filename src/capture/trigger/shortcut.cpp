#include "capture/trigger/shortcut.h"

#include "capture/trigger/trigger.h"
#include "pg/nodes.h"

extern "C" {
#include "access/heaptoast.h"
}

namespace rollup::capture {
namespace {

struct Shortcut {
    ExprState condition;
    const EState* executor;
    Relation table;
    Oid trigger;
    CommandId command;  // once it has had a row
};

struct Writing {
    const EState* executor;
    Oid table;
    CommandId command;
    SubTransactionId level;
};

std::vector<Writing>& writings() {
    static auto& list = *new std::vector<Writing>;
    return list;
}

bool has_long_value(const Targets& targets, const TupleTableSlot* row) {
    return row != nullptr && std::ranges::any_of(targets.varlenas, [&](int attribute) {
               const char* value = DatumGetPointer(row->tts_values[attribute - 1]);
               return !row->tts_isnull[attribute - 1] &&
                      (VARATT_IS_EXTERNAL_EXPANDED(value) ||
                       (VARATT_IS_4B_U(value) && VARSIZE(value) > TOAST_TUPLE_THRESHOLD));
           });
}

Datum take_row(ExprState* condition, ExprContext* rows, bool* is_null) {
    auto& shortcut = *reinterpret_cast<Shortcut*>(condition);
    TupleTableSlot* went = rows->ecxt_innertuple;
    TupleTableSlot* came = rows->ecxt_outertuple;
    *is_null = false;
    const Targets& targets = *pg::boundary([&] { return &targets_of(shortcut.table); });
    // Anyone may create a trigger with the capture trigger's name. Such a trigger fires as usual.
    if (targets.trigger != shortcut.trigger) return BoolGetDatum(true);
    load_values(targets, went, came);
    if (has_long_value(targets, came)) return BoolGetDatum(true);
    const bool is_first = shortcut.command == InvalidCommandId;
    // COPY leaves both the snapshot and the command of its executor state unset.
    if (is_first)
        shortcut.command =
            shortcut.executor->es_snapshot != nullptr ? shortcut.executor->es_output_cid : command_of(went, came);
    pg::boundary([&] {
        if (is_first)
            writings().push_back(
                {shortcut.executor, shortcut.table->rd_id, shortcut.command, GetCurrentSubTransactionId()});
        capture_row(shortcut.table, targets, went, came, shortcut.command);
    });
    return BoolGetDatum(false);
}

void begin_shortcut(EState* executor, ResultRelInfo* target) {
    if (target->ri_TrigDesc == nullptr || target->ri_RelationDesc->rd_rel->relkind != RELKIND_RELATION) return;
    for (int i = 0; i < target->ri_TrigDesc->numtriggers; i++) {
        Trigger& trigger = target->ri_TrigDesc->triggers[i];
        if (trigger.tgqual != nullptr || strcmp(trigger.tgname, catalog::row_trigger_name) != 0) continue;
        auto* shortcut = new (MemoryContextAlloc(executor->es_query_cxt, sizeof(Shortcut)))
            Shortcut{{}, executor, target->ri_RelationDesc, trigger.tgoid, InvalidCommandId};
        NodeSetTag(&shortcut->condition, T_ExprState);
        shortcut->condition.flags = EEO_FLAG_IS_QUAL;
        shortcut->condition.evalfunc = take_row;
        target->ri_TrigWhenExprs[i] = &shortcut->condition;
        // TriggerEnabled() tests the compiled condition only if tgqual is set, and parses tgqual only if there is no
        // compiled one. So any text will do. sql/capture_shortcut.sql fails if that changes.
        trigger.tgqual = trigger.tgname;
    }
}

// ExecModifyTable() asks its plan for each row through ExecProcNode(). This stands in for that function.
struct Routing {
    PlanState* rows;
    ExecProcNodeMtd next_row;
    int known;
    Routing* next;
    MemoryContextCallback forget;
};

Routing* routings = nullptr;

TupleTableSlot* next_routed_row(PlanState* rows) {
    Routing* routing = routings;
    while (routing->rows != rows) routing = routing->next;
    routing->known = begin_routed_shortcuts(rows->state, routing->known);
    return routing->next_row(rows);
}

void forget_routing(void* routing) {
    Routing** link = &routings;
    while (*link != routing) link = &(*link)->next;
    *link = (*link)->next;
}

void follow_routing(Node* node) {
    auto* writer = PG_AS(ModifyTableState, node);
    if (writer == nullptr || writer->rootResultRelInfo->ri_RelationDesc->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
        return;
    PlanState* rows = outerPlanState(writer);
    MemoryContext memory = rows->state->es_query_cxt;
    routings = new (MemoryContextAlloc(memory, sizeof(Routing))) Routing{rows, rows->ExecProcNodeReal, 0, routings, {}};
    routings->forget = {forget_routing, routings, nullptr};
    MemoryContextRegisterResetCallback(memory, &routings->forget);
    ExecSetExecProcNode(rows, next_routed_row);
}

}  // namespace

void begin_shortcuts(EState* executor) {
    if (!takes_shortcuts) return;
    for (int i = 0; i < list_length(executor->es_opened_result_relations); i++)
        begin_shortcut(executor, list_nth_node(ResultRelInfo, executor->es_opened_result_relations, i));
}

void begin_shortcuts(QueryDesc* query) {
    if (!takes_shortcuts || query->estate->es_opened_result_relations == NIL) return;
    begin_shortcuts(query->estate);
    follow_routing(pg::node(query->planstate));
    for (int i = 0; i < list_length(query->estate->es_auxmodifytables); i++)
        follow_routing(static_cast<Node*>(list_nth(query->estate->es_auxmodifytables, i)));
}

int begin_routed_shortcuts(EState* executor, int known) {
    const List* routed = executor->es_tuple_routing_result_relations;
    for (; known < list_length(routed); known++) begin_shortcut(executor, list_nth_node(ResultRelInfo, routed, known));
    return known;
}

void end_shortcuts(const EState* executor) noexcept {
    std::erase_if(writings(), [&](const Writing& writing) { return writing.executor == executor; });
}

void discard_shortcuts(SubTransactionId since) noexcept {
    std::erase_if(writings(), [&](const Writing& writing) { return writing.level >= since; });
}

bool is_being_written(Oid table) { return std::ranges::count(writings(), table, &Writing::table) > 0; }

bool is_writing(CommandId command) { return std::ranges::count(writings(), command, &Writing::command) > 0; }

}  // namespace rollup::capture
