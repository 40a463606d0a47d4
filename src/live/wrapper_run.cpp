#include "catalog/rights.h"
#include "live/row_security.h"
#include "live/wrapper.h"
#include "pg/nodes.h"

namespace rollup::live {
namespace {

// It lives in the query's memory, and is destroyed with that, whether or not the query ends well.
struct Running {
    MemoryContextCallback on_reset{};
    std::optional<LiveScan> scan;
    List* values = NIL;
    bool started = false;

    // For a reader under row security.
    std::optional<pg::Workspace> workspace;
    std::optional<pg::Rows> visible;
    TupleTableSlot* visible_row = nullptr;

    void pick_visible(Oid table, MemoryContext memory) {
        MemoryContext outer = MemoryContextSwitchTo(memory);
        pg::Workspace& space = workspace.emplace();
        MemoryContextSwitchTo(outer);
        TupleDesc descriptor = visible.emplace(visible_rows(table, scan.value(), space)).descriptor();
        visible_row =
            pg::call_in(space.memory(), [&] { return MakeSingleTupleTableSlot(descriptor, &TTSOpsMinimalTuple); });
    }

    void drop_visible() {
        if (workspace) workspace->close();
        workspace.reset();
        visible.reset();
    }

    std::optional<engine::RowView> next() {
        if (!visible) return scan.value().next();
        MemoryContext outer = MemoryContextSwitchTo(workspace.value().memory());
        const bool found = visible->next(visible_row);
        MemoryContextSwitchTo(outer);
        return found ? std::optional(engine::RowView::of(visible_row)) : std::nullopt;
    }
};

Running& running(ForeignScanState* state) { return *static_cast<Running*>(state->fdw_state); }

void begin(ForeignScanState* state, int) {
    auto* made = new (palloc(sizeof(Running))) Running;
    made->on_reset = {[](void* self) { static_cast<Running*>(self)->~Running(); }, made, nullptr};
    MemoryContextRegisterResetCallback(CurrentMemoryContext, &made->on_reset);
    made->values = ExecInitExprList(castNode(ForeignScan, state->ss.ps.plan)->fdw_exprs, &state->ss.ps);
    state->fdw_state = made;
}

void start(ForeignScanState* state) {
    Running& self = running(state);
    const EState* executor = state->ss.ps.state;
    std::vector<pg::Parameter> values;
    for (ExprState* expression : pg::items<ExprState>(self.values)) {
        pg::Parameter& value = values.emplace_back(pg::Parameter{pg::type_of(pg::node(expression->expr)), 0, false});
        value.value = pg::call(ExecEvalExpr, expression, state->ss.ps.ps_ExprContext, &value.is_null);
    }
    const Oid table = catalog::rollup_of_scan(state->ss.ss_currentRelation->rd_id);
    MemoryContext outer = MemoryContextSwitchTo(executor->es_query_cxt);
    if (!self.scan)
        self.scan.emplace(table, executor->es_snapshot, decode(castNode(ForeignScan, state->ss.ps.plan)->fdw_private));
    MemoryContextSwitchTo(outer);
    self.scan->start(values);
    self.drop_visible();
    if (catalog::is_filtered(table, GetUserId())) self.pick_visible(table, executor->es_query_cxt);
    self.started = true;
}

TupleTableSlot* iterate(ForeignScanState* state) {
    TupleTableSlot* slot = ExecClearTuple(state->ss.ss_ScanTupleSlot);
    const std::optional<engine::RowView> row = pg::boundary([&] {
        if (!running(state).started) start(state);
        return running(state).next();
    });
    if (!row) return slot;
    for (int i = 0, next = 0; i < slot->tts_tupleDescriptor->natts; i++) {
        const bool dropped = TupleDescAttr(slot->tts_tupleDescriptor, i)->attisdropped;
        slot->tts_isnull[i] = dropped || row->nulls[next];
        slot->tts_values[i] = dropped ? 0 : row->values[next++];
    }
    return ExecStoreVirtualTuple(slot);
}

void end(ForeignScanState* state) {
    pg::boundary([&] {
        Running& self = running(state);
        if (self.scan) self.scan->close();
        self.drop_visible();
    });
}

void explain(ForeignScanState* state, ExplainState* out) {
    const std::optional<LiveScan>& scan = running(state).scan;
    if (!scan || !scan->way()) return;
    constexpr std::array ways{"the stored rows", "the stored rows and pending changes", "the query"};
    ExplainPropertyText("Rollup Read", ways[static_cast<size_t>(*scan->way())], out);
}

}  // namespace

void set_executor_callbacks(FdwRoutine& routine) {
    routine.BeginForeignScan = begin;
    routine.IterateForeignScan = iterate;
    routine.ReScanForeignScan = [](ForeignScanState* state) { running(state).started = false; };
    routine.EndForeignScan = end;
    routine.ExplainForeignScan = explain;
}

}  // namespace rollup::live
