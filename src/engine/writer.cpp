#include "engine/writer.h"

#include "capture/trigger/shortcut.h"
#include "catalog/nodes.h"
#include "catalog/triggers.h"
#include "pg/compat.h"
#include "pg/row_counter.h"
#include "pg/triggers.h"

namespace rollup::engine {

Writer::Writer(OpenTable& table) : table_(table) {
    Assert(InSecurityRestrictedOperation() && GetUserId() == table.relation()->rd_rel->relowner);
    catalog::nodes->require_replicable(table.relation());
    pg::call([&] {
        state_ = CreateExecutorState();
        MemoryContext outer = MemoryContextSwitchTo(state_->es_query_cxt);
        pg::init_range_table(state_, table.relation());
        state_->es_snapshot = GetActiveSnapshot();
        state_->es_output_cid = GetCurrentCommandId(true);
        target_ = makeNode(ResultRelInfo);
        InitResultRelInfo(target_, table.relation(), 1, nullptr, 0);
        state_->es_opened_result_relations = list_make1(target_);
        capture::begin_shortcuts(state_);
        ExecOpenIndices(target_, false);
        slot_ = ExecInitExtraTupleSlot(state_, RelationGetDescr(table.relation()), &TTSOpsVirtual);
        AfterTriggerBeginQuery();
        MemoryContextSwitchTo(outer);
    });
    has_column_lists_ = std::ranges::any_of(pg::triggers_of(table.relation()), &Trigger::tgnattr);
}

// A server call.
TransitionCaptureState* Writer::note(Event& event, CmdType command) {
    if (!std::exchange(event.has_happened, true))
        event.transition_tables = MakeTransitionCaptureState(target_->ri_TrigDesc, table_.relation()->rd_id, command);
    return event.transition_tables;
}

Bitmapset* Writer::changed_columns(RowView row) const {
    Bitmapset* columns = nullptr;
    for (int i = 0; has_column_lists_ && i < table_.width(); i++) {
        if (table_.same_image(table_.row(), row, {i})) continue;
        columns = pg::call(bms_add_member, columns, table_.stored().attributes[i] - FirstLowInvalidHeapAttributeNumber);
    }
    return columns;
}

void Writer::touch(const ItemPointerData& tid) const {
    if (tap != nullptr && tap->table == table_.relation()->rd_id) tap->touched.push_back(tid);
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
        Relation relation = table_.relation();
        if (relation->rd_att->constr != nullptr) ExecConstraints(target_, slot_, state_);
        if (relation->rd_rel->relispartition) ExecPartitionCheck(target_, slot_, state_, true);
        simple_table_tuple_insert(relation, slot_);
        List* deferred = target_->ri_NumIndices > 0 ? pg::insert_index_entries(target_, slot_, state_) : NIL;
        ExecARInsertTriggers(state_, target_, slot_, deferred, note(inserts_, CMD_INSERT));
        list_free(deferred);
        return true;
    });
    touch(slot_->tts_tid);
}

void Writer::insert_all(const pg::Rows& rows) {
    constexpr size_t most_bytes = size_t{64} * 1024;
    constexpr size_t most_rows = 1000;
    Relation relation = table_.relation();
    const bool is_plain = target_->ri_NumIndices == 0 && relation->rd_att->constr == nullptr &&
                          !relation->rd_rel->relispartition && (tap == nullptr || tap->table != relation->rd_id) &&
                          std::ranges::none_of(pg::triggers_of(relation), [](const Trigger& trigger) {
                              return TRIGGER_FOR_AFTER(trigger.tgtype);
                          });
    pg::RowCounter::expect(rows.size());
    std::vector<TupleTableSlot*> slots;
    size_t count = 0;
    size_t bytes = 0;
    BulkInsertState bulk = pg::call_in(state_->es_query_cxt, [] { return GetBulkInsertState(); });
    const auto flush = [&] {
        pg::call(table_multi_insert, relation, slots.data(), static_cast<int>(std::exchange(count, 0)),
                 state_->es_output_cid, 0, bulk);
        bytes = 0;
    };
    rows.each([&](TupleTableSlot* row) {
        pg::RowCounter::add(1);
        if (!is_plain) return insert(RowView::of(row));
        if (count == slots.size())
            slots.push_back(pg::call_in(state_->es_query_cxt, [&] {
                return ExecInitExtraTupleSlot(state_, relation->rd_att, &TTSOpsHeapTuple);
            }));
        bytes += pg::call([&] {
            fill(RowView::of(row));
            return ExecFetchSlotHeapTuple(ExecCopySlot(slots[count], slot_), false, nullptr)->t_len;
        });
        if (++count == most_rows || bytes > most_bytes) flush();
    });
    if (count > 0) flush();
    pg::call(FreeBulkInsertState, bulk);
}

void Writer::update(RowView row) {
    touch(*table_.tid());
    Bitmapset* changed = changed_columns(row);
    pg::call_in(state_->es_query_cxt, [&] {
        fill(row);
        require_identity(CMD_UPDATE);
        if (table_.relation()->rd_att->constr != nullptr) ExecConstraints(target_, slot_, state_);
        List* deferred = pg::update_with_indexes(target_, table_.tid(), slot_, state_);
        // Only triggers are told: an index would take the first row's columns for those of all.
        pg::updated_columns(state_) = changed;
        ExecARUpdateTriggers(state_, target_, nullptr, nullptr, table_.tid(), nullptr, slot_, deferred,
                             note(updates_, CMD_UPDATE), false);
        pg::updated_columns(state_) = nullptr;
        updated_columns_ = bms_add_members(updated_columns_, changed);
        bms_free(changed);
        list_free(deferred);
        return true;
    });
    touch(slot_->tts_tid);
}

void Writer::remove() {
    touch(*table_.tid());
    pg::call_in(state_->es_query_cxt, [&] {
        ResetPerTupleExprContext(state_);
        require_identity(CMD_DELETE);
        simple_table_tuple_delete(table_.relation(), table_.tid(), state_->es_snapshot);
        ExecARDeleteTriggers(state_, target_, table_.tid(), nullptr, note(deletes_, CMD_DELETE), false);
        return true;
    });
}

void Writer::close() {
    capture::end_shortcuts(state_);
    try {
        pg::call([&] {
            pg::updated_columns(state_) = updated_columns_;
            if (deletes_.has_happened) ExecASDeleteTriggers(state_, target_, deletes_.transition_tables);
            if (updates_.has_happened) ExecASUpdateTriggers(state_, target_, updates_.transition_tables);
            if (inserts_.has_happened) ExecASInsertTriggers(state_, target_, inserts_.transition_tables);
            AfterTriggerEndQuery(state_);
        });
    } catch (const pg::Error& error) {
        throw TriggerError(error.data());
    }
    pg::call([&] {
        ExecResetTupleTable(state_->es_tupleTable, false);
        ExecCloseResultRelations(state_);
        ExecCloseRangeTableRelations(state_);
        FreeExecutorState(state_);
    });
}

bool has_update_trigger(Oid table) {
    const pg::OpenRelation relation(table, AccessShareLock);
    return std::ranges::any_of(pg::triggers_of(relation.get()), [](const Trigger& trigger) {
        return TRIGGER_FOR_AFTER(trigger.tgtype) && TRIGGER_FOR_UPDATE(trigger.tgtype) && !trigger.tgisinternal &&
               strcmp(trigger.tgname, catalog::row_trigger_name) != 0;
    });
}

int64 apply(const catalog::StoredTable& stored, const pg::Rows& patch) {
    if (patch.size() == 0) return 0;
    OpenTable table(stored, RowExclusiveLock);
    table.require_types(patch.descriptor(), patch_prefix);
    Writer writer(table);
    int64 written = patch.size();
    pg::RowCounter::expect(written);
    // Rows go before others come, so that a user's unique index does not trip over a row that is on its way out.
    for (const bool keeping : {false, true}) {
        patch.each([&](TupleTableSlot* row) {
            if (is_kept(row) != keeping) return;
            pg::RowCounter::add(1);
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
    writer.insert_all(rows);
    writer.close();
    table.close();
    pg::see_own_writes();
}

}  // namespace rollup::engine
