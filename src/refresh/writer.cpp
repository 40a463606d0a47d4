#include "refresh/writer.h"

#include "capture/shortcut.h"
#include "pg/compat.h"

namespace rollup::refresh {

Writer::Writer(Table& table) : table_(table) {
    pg::call([&] {
        state_ = CreateExecutorState();
        MemoryContext outer = MemoryContextSwitchTo(state_->es_query_cxt);
        pg::init_range_table(state_, table.relation());
        state_->es_snapshot = GetActiveSnapshot();
        state_->es_output_cid = GetCurrentCommandId(true);
        target_ = makeNode(ResultRelInfo);
        InitResultRelInfo(target_, table.relation(), 1, nullptr, 0);
        if (TriggerDesc* triggers = target_->ri_TrigDesc) {
            triggers->trig_insert_before_row = triggers->trig_update_before_row = triggers->trig_delete_before_row =
                false;
        }
        state_->es_opened_result_relations = list_make1(target_);
        capture::begin_shortcuts(state_);
        ExecOpenIndices(target_, false);
        pg::init_recheck(&recheck_, state_);
        slot_ = ExecInitExtraTupleSlot(state_, RelationGetDescr(table.relation()), &TTSOpsVirtual);
        AfterTriggerBeginQuery();
        MemoryContextSwitchTo(outer);
    });
}

void Writer::fill(RowView row) {
    ResetPerTupleExprContext(state_);
    ExecClearTuple(slot_);
    std::fill_n(slot_->tts_isnull, slot_->tts_tupleDescriptor->natts, true);
    for (int i = 0; i < table_.width(); i++) {
        const int attribute = table_.stored().attributes[i] - 1;
        slot_->tts_values[attribute] = row.values[i];
        slot_->tts_isnull[attribute] = row.nulls[i];
    }
    ExecStoreVirtualTuple(slot_);
}

// The executor keeps some of what it allocates while it writes a row, so it gets its own memory.
void Writer::insert(RowView row) {
    pg::call_in(state_->es_query_cxt, [&] {
        fill(row);
        ExecSimpleRelationInsert(target_, state_, slot_);
        return true;
    });
}

void Writer::update(RowView row) {
    pg::call_in(state_->es_query_cxt, [&] {
        fill(row);
        ExecSimpleRelationUpdate(target_, state_, &recheck_, table_.slot(), slot_);
        return true;
    });
}

void Writer::remove() {
    pg::call_in(state_->es_query_cxt, [&] {
        ResetPerTupleExprContext(state_);
        ExecSimpleRelationDelete(target_, state_, &recheck_, table_.slot());
        return true;
    });
}

void Writer::close() {
    capture::end_shortcuts(state_);
    pg::call([&] {
        AfterTriggerEndQuery(state_);
        EvalPlanQualEnd(&recheck_);
        ExecResetTupleTable(state_->es_tupleTable, false);
        ExecCloseResultRelations(state_);
        ExecCloseRangeTableRelations(state_);
        FreeExecutorState(state_);
    });
}

int64 apply(const catalog::StoredTable& stored, const pg::Rows& patch) {
    if (patch.size() == 0) return 0;
    Table table(stored, RowExclusiveLock);
    table.require_types(patch.descriptor(), patch_prefix);
    Writer writer(table);
    int64 written = patch.size();
    // Rows go before others come, so that a user's unique index does not trip over a row that is on its way out.
    for (const bool keeping : {false, true}) {
        patch.each([&](TupleTableSlot* row) {
            if (is_kept(row) != keeping) return;
            if (row_id_in(row) == nullptr) return writer.insert(RowView::of(row, patch_prefix));
            table.fetch(row_id_in(row));
            if (!keeping) return writer.remove();
            if (!table.same_image(table.row(), RowView::of(row, patch_prefix)))
                return writer.update(RowView::of(row, patch_prefix));
            written--;
        });
    }
    writer.close();
    table.close();
    pg::see_own_writes();
    return written;
}

void insert_all(const catalog::StoredTable& stored, const pg::Rows& rows) {
    Table table(stored, RowExclusiveLock);
    table.require_types(rows.descriptor(), 0);
    Writer writer(table);
    rows.each([&](TupleTableSlot* row) { writer.insert(RowView::of(row)); });
    writer.close();
    table.close();
    pg::see_own_writes();
}

}  // namespace rollup::refresh
