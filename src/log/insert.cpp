#include "log/insert.h"

#include "pg/compat.h"
#include "pg/nodes.h"
#include "pg/session.h"

namespace rollup::log {
namespace {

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

}  // namespace

void insert_row(Relation table, Datum* values, bool* nulls, CommandId command) {
    const pg::ScratchMemory scratch;
    // Storing a long value out of line takes a snapshot, and at commit there is none.
    const bool needs_snapshot = !ActiveSnapshotSet();
    if (needs_snapshot) pg::call([] { PushActiveSnapshot(GetTransactionSnapshot()); });
    HeapTuple tuple = pg::call([&] {
        HeapTuple formed = heap_form_tuple(table->rd_att, values, nulls);
        heap_insert(table, formed, command, 0, nullptr);
        return formed;
    });
    fill_indexes(table, tuple);
    if (needs_snapshot) pg::call([] { PopActiveSnapshot(); });
}

}  // namespace rollup::log
