#include "log/delta.h"

#include "board/announce.h"
#include "catalog/indexes.h"
#include "catalog/relations.h"
#include "log/horizon_search.h"
#include "pg/compat.h"
#include "pg/nodes.h"

namespace rollup::log {
namespace {

enum DeltaField { writer, at, source, changes, batch, marker, delta_width };

std::array<Oid, delta_width> field_types() {
    return {XID8OID, TIMESTAMPTZOID, INT4OID, INT4OID, batch_type(), TEXTOID};
}

bool has_its_columns(Relation table) {
    if (table->rd_rel->relam != HEAP_TABLE_AM_OID || table->rd_att->natts != delta_width) return false;
    const auto types = field_types();
    for (int i = 0; i < delta_width; i++) {
        if (TupleDescAttr(table->rd_att, i)->atttypid != types.at(i)) return false;
    }
    return true;
}

// Any valid index on the writer will do for reading, since all are filled.
Relation open_index(Relation table) {
    return pg::call([&]() -> Relation {
        List* indexes = RelationGetIndexList(table);
        Relation found = nullptr;
        for (int i = 0; found == nullptr && i < list_length(indexes); i++) {
            Relation index = index_open(list_nth_oid(indexes, i), AccessShareLock);
            const auto* form = index->rd_index;
            if (index->rd_rel->relam == BTREE_AM_OID && form->indnatts == 1 && form->indkey.values[0] == writer + 1 &&
                form->indisvalid && heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, nullptr)) {
                found = index;
            } else {
                index_close(index, NoLock);
            }
        }
        list_free(indexes);
        return found;
    });
}

void fill_indexes(Relation table, HeapTuple tuple) {
    ResultRelInfo* indexes = pg::call(CatalogOpenIndexes, table);
    const auto fill = [&] {
        pg::call([&] {
            EState* state = CreateExecutorState();
            TupleTableSlot* row =
                ExecStoreHeapTuple(tuple, MakeSingleTupleTableSlot(table->rd_att, &TTSOpsHeapTuple), false);
            list_free(pg::insert_index_entries(indexes, row, state));
            ExecDropSingleTupleTableSlot(row);
            CatalogCloseIndexes(indexes);
            FreeExecutorState(state);
        });
    };
    // The table's owner can add an index, whose code must not run as the writer.
    const auto runs_code = [](const IndexInfo* index) {
        return index->ii_Expressions != NIL || index->ii_Predicate != NIL;
    };
    if (std::ranges::none_of(std::span(indexes->ri_IndexRelationInfo, indexes->ri_NumIndices), runs_code))
        return fill();
    pg::as_role(table->rd_rel->relowner, {}, fill);
}

// The rows of a restored table name the writers of another server.
bool is_decoded(TupleTableSlot* slot, uint64 writer_id) {
    const TransactionId inserter =
        HeapTupleHeaderGetRawXmin(reinterpret_cast<HeapTupleTableSlot*>(slot)->tuple->t_data);
    return inserter != static_cast<TransactionId>(writer_id) &&
           writer_id < pg::call([] { return ReadNextFullTransactionId(); }).value;
}

bool sees(Snapshot snapshot, uint64 writer_id) {
    const auto id = static_cast<TransactionId>(writer_id);
    return writer_id < full_id(snapshot->xmin) || TransactionIdIsCurrentTransactionId(id) ||
           !pg::call(XidInMVCCSnapshot, id, snapshot);
}

DeltaRow read(TupleTableSlot* slot) {
    const auto value = [&](DeltaField field) { return slot->tts_isnull[field] ? 0 : slot->tts_values[field]; };
    return {DatumGetTimestampTz(value(at)),
            DatumGetInt32(value(source)),
            DatumGetInt32(value(changes)),
            value(batch),
            value(marker),
            DatumGetUInt64(value(writer))};
}

void scan(Relation table, const catalog::Horizon& horizon, Snapshot snapshot,
          const std::function<bool(TupleTableSlot*)>& visit) {
    Relation index = has_its_columns(table) ? open_index(table) : nullptr;
    if (index == nullptr) {
        pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                 {fmt::format("delta table \"{}\" has been altered", RelationGetRelationName(table)), "",
                  "Undo the change, or drop the rollup and create it again."});
    }
    TupleTableSlot* slot = pg::call(table_slot_create, table, nullptr);
    IndexScanDesc search = pg::call(pg::begin_index_scan, table, index, snapshot, 1);
    const auto goes_on_after = [&](ItemPointerData& place) {
        const bool is_visible = pg::call([&] {
            CHECK_FOR_INTERRUPTS();
            bool has_more = false;
            if (!table_index_fetch_tuple(search->xs_heapfetch, &place, snapshot, slot, &has_more, nullptr))
                return false;
            slot_getallattrs(slot);
            return true;
        });
        if (!is_visible) return true;
        const uint64 writer_id = slot->tts_isnull[writer] ? 0 : DatumGetUInt64(slot->tts_values[writer]);
        return (is_decoded(slot, writer_id) && !sees(snapshot, writer_id)) || visit(slot);
    };
    HorizonSearch places(search, horizon);
    std::span<ItemPointerData> lot = places.next_lot();
    while (!lot.empty() && std::ranges::all_of(lot, goes_on_after)) lot = places.next_lot();
    pg::call([&] {
        index_endscan(search);
        ExecDropSingleTupleTableSlot(slot);
        index_close(index, NoLock);
    });
}

}  // namespace

int64 stored_size(const DeltaRow& row) {
    constexpr int64 overhead = 72;
    return overhead + (row.batch != 0 ? static_cast<int64>(pg::call(toast_datum_size, row.batch)) : 0);
}

// Every writer asks, for every batch.
Oid batch_type() {
    static Oid known = InvalidOid;
    static bool watching = false;
    if (known != InvalidOid) return known;
    const SyscacheCallbackFunction forget = [](Datum, int, uint32) { known = InvalidOid; };
    if (!std::exchange(watching, true)) pg::call(CacheRegisterSyscacheCallback, int{TYPEOID}, forget, Datum{0});
    return known = pg::call([] {
               return GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum("batch"),
                                      ObjectIdGetDatum(get_namespace_oid("rollup", true)));
           });
}

uint64 full_id(TransactionId recent) {
    const uint64 next = pg::call([] { return ReadNextFullTransactionId(); }).value;
    return next + static_cast<int32>(recent - static_cast<TransactionId>(next));
}

Oid make_delta_table(const catalog::Definition& rollup) {
    constexpr std::array names{"writer", "at", "source", "changes", "batch", "marker"};
    catalog::ColumnSpecs columns;
    for (const Oid type : field_types()) columns.push_back({names.at(columns.size()), type});
    // A batch fills a page at most, and is better left in line. Giving pages back would make vacuum wait for writers.
    const Oid table = catalog::make_hidden(rollup, "delta", RELKIND_RELATION, columns,
                                           {{"toast_tuple_target", "8160"}, {"vacuum_truncate", "off"}});
    catalog::ensure_index(table, {{writer + 1}});
    return table;
}

bool is_delta_table(Oid relation) {
    const pg::OpenRelation table(relation, AccessShareLock);
    Relation index = has_its_columns(table.get()) ? open_index(table.get()) : nullptr;
    if (index != nullptr) pg::call(index_close, index, NoLock);
    return index != nullptr;
}

void append(Oid delta, const DeltaRow& row, CommandId command) {
    Assert(!HistoricSnapshotActive());
    Relation table = pg::call(try_relation_open, delta, RowExclusiveLock);
    if (table == nullptr) return;
    if (has_its_columns(table)) {
        const pg::ScratchMemory scratch;
        // Storing a long value out of line takes a snapshot, and at commit there is none.
        const bool needs_snapshot = !ActiveSnapshotSet();
        if (needs_snapshot) pg::call([] { PushActiveSnapshot(GetTransactionSnapshot()); });
        HeapTuple tuple = pg::call([&] {
            std::array<Datum, delta_width> values{
                UInt64GetDatum(row.writer != 0 ? row.writer : GetTopFullTransactionId().value),
                TimestampTzGetDatum(row.at),
                Int32GetDatum(row.source),
                Int32GetDatum(row.changes),
                row.batch,
                row.marker};
            std::array<bool, delta_width> nulls{false, false, false, false, row.batch == 0, row.marker == 0};
            HeapTuple formed = heap_form_tuple(table->rd_att, values.data(), nulls.data());
            heap_insert(table, formed, command, 0, nullptr);
            return formed;
        });
        fill_indexes(table, tuple);
        if (needs_snapshot) pg::call([] { PopActiveSnapshot(); });
    }
    pg::call(relation_close, table, NoLock);
}

void append_marker(const catalog::Definition& rollup, const std::string& reason) {
    append(rollup.delta, {GetCurrentStatementStartTimestamp(), 0, 0, 0, pg::to_text(reason)},
           pg::call(GetCurrentCommandId, true));
    board::announce(rollup.table, false, rollup.options.policy.kind == core::Policy::on_commit);
}

void read_delta(Oid delta, const catalog::Horizon& horizon, Snapshot snapshot,
                const std::function<bool(const DeltaRow&)>& visit) {
    const pg::OpenRelation table(delta, AccessShareLock);
    scan(table.get(), horizon, snapshot, [&](TupleTableSlot* slot) { return visit(read(slot)); });
}

std::map<Oid, int64>& consumed_rows() {
    static auto& counts = *new std::map<Oid, int64>;
    return counts;
}

void consume_delta(Oid delta, const catalog::Horizon& horizon, Snapshot snapshot) {
    const pg::OpenRelation table(delta, RowExclusiveLock);
    int64& count = consumed_rows()[delta];
    scan(table.get(), horizon, snapshot, [&](TupleTableSlot* slot) {
        pg::call(simple_heap_delete, table.get(), &slot->tts_tid);
        count++;
        return true;
    });
}

catalog::Horizon horizon_of(Snapshot snapshot) {
    catalog::Horizon horizon{full_id(snapshot->xmax)};
    for (uint32 i = 0; i < snapshot->xcnt; i++) horizon.running.push_back(full_id(snapshot->xip[i]));
    return horizon;
}

catalog::Horizon horizon_after(Snapshot snapshot) {
    const uint64 own = pg::call([] { return GetTopFullTransactionId(); }).value;
    catalog::Horizon horizon = horizon_of(snapshot);
    if (own < horizon.first_unseen) horizon.running.push_back(own);
    return horizon;
}

}  // namespace rollup::log
