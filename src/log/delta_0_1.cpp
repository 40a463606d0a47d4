#include "log/delta_0_1.h"

#include "log/batch.h"
#include "log/insert.h"
#include "pg/catalog.h"
#include "pg/nodes.h"

namespace rollup::log {
namespace {

enum DeltaField { delta_writer, delta_at, delta_source, delta_changes, delta_batch, delta_marker, delta_width };

bool has_delta_columns(Relation table) {
    const std::array<Oid, delta_width> types{XID8OID, TIMESTAMPTZOID, INT4OID, INT4OID, batch_type(), TEXTOID};
    if (table->rd_rel->relam != HEAP_TABLE_AM_OID || table->rd_att->natts != delta_width) return false;
    for (int i = 0; i < delta_width; i++) {
        if (TupleDescAttr(table->rd_att, i)->atttypid != types.at(i)) return false;
    }
    return true;
}

}  // namespace

void append_to_delta_0_1(Oid delta, const Entry& entry, CommandId command) {
    Relation table = pg::call(try_relation_open, delta, RowExclusiveLock);
    if (table == nullptr) return;
    std::array<Datum, delta_width> values{UInt64GetDatum(pg::call([] { return GetTopFullTransactionId(); }).value),
                                          TimestampTzGetDatum(entry.at),
                                          Int32GetDatum(entry.source),
                                          Int32GetDatum(entry.changes),
                                          entry.batch,
                                          entry.marker};
    std::array<bool, delta_width> nulls{false, false, false, false, entry.batch == 0, entry.marker == 0};
    if (has_delta_columns(table)) insert_row(table, values.data(), nulls.data(), command);
    pg::call(relation_close, table, NoLock);
}

bool take_over_delta_0_1(const catalog::Definition& rollup, Snapshot snapshot) {
    const pg::OpenRelation table(rollup.delta_0_1, AccessExclusiveLock);
    if (!has_delta_columns(table.get())) return false;
    const CommandId command = pg::call(GetCurrentCommandId, true);
    BatchWriter converted;
    pg::each_row(table.get(), snapshot, [&](TupleTableSlot* row) {
        const pg::ScratchMemory scratch;
        const auto value = [&](DeltaField field) { return row->tts_isnull[field] ? 0 : row->tts_values[field]; };
        Datum batch = value(delta_batch) != 0 ? pg::detoasted(value(delta_batch)) : 0;
        if (batch != 0 && convert_0_1(batch, converted)) batch = converted.finish();
        append(own_stream(rollup),
               {DatumGetTimestampTz(value(delta_at)), DatumGetInt32(value(delta_source)),
                DatumGetInt32(value(delta_changes)), false, batch, value(delta_marker),
                DatumGetUInt64(value(delta_writer))},
               command);
    });
    return true;
}

}  // namespace rollup::log
