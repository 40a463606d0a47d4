#include "engine/writer.h"

#include "capture/trigger/shortcut.h"
#include "pg/compat.h"

namespace rollup::engine {

Writer::Writer(OpenTable& table) : table_(table) {
    Assert(InSecurityRestrictedOperation() && GetUserId() == table.relation()->rd_rel->relowner);
    pg::call([&] {
        state_ = CreateExecutorState();
        MemoryContext outer = MemoryContextSwitchTo(state_->es_query_cxt);
        pg::init_range_table(state_, table.relation());
        state_->es_snapshot = GetActiveSnapshot();
        state_->es_output_cid = GetCurrentCommandId(true);
        target_ = makeNode(ResultRelInfo);
        InitResultRelInfo(target_, table.relation(), 1, nullptr, 0);
        if (target_->ri_TrigDesc != nullptr) target_->ri_TrigDesc->trig_insert_before_row = false;
        state_->es_opened_result_relations = list_make1(target_);
        capture::begin_shortcuts(state_);
        ExecOpenIndices(target_, false);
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

// The server allows no column list with REPLICA IDENTITY FULL, and keys that may be NULL allow no other identity. But
// pgoutput sends the listed columns of the old row as its key, and whichever row a subscriber finds by them is as good.
void Writer::require_identity(CmdType command) const {
    if (table_.relation()->rd_rel->relreplident != REPLICA_IDENTITY_FULL)
        CheckCmdReplicaIdentity(table_.relation(), command);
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
        require_identity(CMD_UPDATE);
        if (table_.relation()->rd_att->constr != nullptr) ExecConstraints(target_, slot_, state_);
        List* deferred = pg::update_with_indexes(target_, table_.tid(), slot_, state_);
        ExecARUpdateTriggers(state_, target_, nullptr, nullptr, table_.tid(), nullptr, slot_, deferred, nullptr, false);
        list_free(deferred);
        return true;
    });
}

void Writer::remove() {
    pg::call_in(state_->es_query_cxt, [&] {
        ResetPerTupleExprContext(state_);
        require_identity(CMD_DELETE);
        simple_table_tuple_delete(table_.relation(), table_.tid(), state_->es_snapshot);
        ExecARDeleteTriggers(state_, target_, table_.tid(), nullptr, nullptr, false);
        return true;
    });
}

void Writer::close() {
    capture::end_shortcuts(state_);
    pg::call([&] {
        AfterTriggerEndQuery(state_);
        ExecResetTupleTable(state_->es_tupleTable, false);
        ExecCloseResultRelations(state_);
        ExecCloseRangeTableRelations(state_);
        FreeExecutorState(state_);
    });
}

int64 apply(const catalog::StoredTable& stored, const pg::Rows& patch) {
    if (patch.size() == 0) return 0;
    OpenTable table(stored, RowExclusiveLock);
    table.require_types(patch.descriptor(), patch_prefix);
    Writer writer(table);
    int64 written = patch.size();
    // Rows go before others come, so that a user's unique index does not trip over a row that is on its way out.
    for (const bool keeping : {false, true}) {
        patch.each([&](TupleTableSlot* row) {
            if (is_kept(row) != keeping) return;
            if (tid_in(row) == nullptr) return writer.insert(RowView::of(row, patch_prefix));
            table.fetch(tid_in(row));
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
    OpenTable table(stored, RowExclusiveLock);
    table.require_types(rows.descriptor(), 0);
    Writer writer(table);
    rows.each([&](TupleTableSlot* row) { writer.insert(RowView::of(row)); });
    writer.close();
    table.close();
    pg::see_own_writes();
}

}  // namespace rollup::engine
