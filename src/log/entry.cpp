#include "log/entry.h"

#include "board/announce.h"
#include "catalog/own_tables.h"
#include "log/delta_0_1.h"
#include "log/insert.h"
#include "pg/catalog.h"

extern "C" {
#include "access/parallel.h"
}

namespace rollup::log {
namespace {

int64 appended = 0;

}  // namespace

EntryRow::EntryRow(int64 stream, const Entry& entry)
    : values{Int64GetDatum(stream),
             UInt64GetDatum(entry.writer),
             Int64GetDatum(entry.number),
             TimestampTzGetDatum(entry.at),
             Int32GetDatum(entry.changes),
             Int16GetDatum(entry.source),
             BoolGetDatum(entry.has_updates),
             entry.batch,
             entry.marker} {
    nulls[field::batch] = entry.batch == 0;
    nulls[field::marker] = entry.marker == 0;
}

Entry entry_in(const TupleTableSlot* row) {
    const auto value = [&](field::Field field) { return row->tts_isnull[field] ? 0 : row->tts_values[field]; };
    return {DatumGetTimestampTz(value(field::at)),
            DatumGetInt16(value(field::source)),
            DatumGetInt32(value(field::changes)),
            DatumGetBool(value(field::has_updates)),
            value(field::batch),
            value(field::marker),
            DatumGetUInt64(value(field::writer)),
            DatumGetInt64(value(field::number))};
}

int64 stored_size(const Entry& entry) {
    constexpr int64 overhead = 104;
    return overhead + (entry.batch != 0 ? static_cast<int64>(pg::call(toast_datum_size, entry.batch)) : 0);
}

void append(const Stream& stream, Entry entry, CommandId command) {
    Assert(!HistoricSnapshotActive());
    if (stream.kind == Stream::delta_0_1) return append_to_delta_0_1(stream.relation, entry, command);
    // The extension may be in the middle of being dropped.
    Relation table = pg::call(try_relation_open, catalog::own_table("log"), RowExclusiveLock);
    if (table == nullptr) return;
    if (entry.writer == 0) entry.writer = pg::call([] { return GetTopFullTransactionId(); }).value;
    if (entry.number == 0) entry.number = ++appended;
    EntryRow row(stream.key(), entry);
    insert_row(table, row.values.data(), row.nulls.data(), command);
    pg::call(relation_close, table, NoLock);
}

Entry marker(const std::string& reason) {
    return {.at = GetCurrentStatementStartTimestamp(), .marker = pg::to_text(reason)};
}

void append_marker(const catalog::Definition& rollup, const std::string& reason) {
    append(destination(rollup, own_stream(rollup)), marker(reason), pg::call(GetCurrentCommandId, true));
    board::announce(rollup.table, false, rollup.options.policy.kind == core::Policy::on_commit);
}

uint64 full_id(TransactionId recent) {
    const uint64 next = pg::call([] { return ReadNextFullTransactionId(); }).value;
    return next + static_cast<int32>(recent - static_cast<TransactionId>(next));
}

core::Cursor cursor_of(Snapshot snapshot) {
    core::Cursor cursor{full_id(snapshot->xmax)};
    // A standby lists all running transactions where the primary lists the subtransactions.
    for (const TransactionId id : snapshot->takenDuringRecovery ? std::span(snapshot->subxip, snapshot->subxcnt)
                                                                : std::span(snapshot->xip, snapshot->xcnt))
        cursor.running.push_back(cursor.first_unseen - (snapshot->xmax - id));
    // A snapshot leaves out the transaction that takes it.
    const uint64 own = GetTopFullTransactionIdIfAny().value;
    if (own != 0 && own < cursor.first_unseen) cursor.running.push_back(own);
    std::ranges::sort(cursor.running);
    return cursor;
}

// A parallel worker shares its leader's transaction, which appends nothing meanwhile.
int64 latest_number() { return IsParallelWorker() ? core::last_number : appended; }

core::Cursor cursor_of(Snapshot snapshot, int64 own_number) {
    core::Cursor cursor = cursor_of(snapshot);
    cursor.own_writer = pg::call([] { return GetTopFullTransactionId(); }).value;
    cursor.own_number = own_number;
    return cursor;
}

}  // namespace rollup::log
