#include "log/trim.h"

#include "catalog/control.h"
#include "catalog/own_tables.h"
#include "core/sql.h"
#include "log/search.h"
#include "pg/catalog.h"
#include "pg/nodes.h"
#include "pg/session.h"
#include "pg/spi.h"

namespace rollup::log {
namespace {

// A row of rollup.trimmed.
struct Trimmed {
    core::Cursor done{};
    int64 times = 0;
    std::optional<ItemPointerData> tid{};
};

Trimmed read_trimmed(int64 stream, Snapshot snapshot) {
    Trimmed trimmed;
    catalog::read_own_table("trimmed", Int64GetDatum(stream), snapshot, [&](const catalog::OwnRow& row) {
        const Datum* values = row.columns.values;
        trimmed = {{DatumGetUInt64(values[2]), pg::elements<uint64>(values[3])}, DatumGetInt64(values[1]), row.tid};
    });
    return trimmed;
}

// Not by SQL, which above READ COMMITTED could not update a row that is newer than the transaction's snapshot.
void write_trimmed(int64 stream, Trimmed trimmed) {
    const pg::OpenRelation table(catalog::own_table("trimmed"), RowExclusiveLock);
    std::vector<Datum> running(trimmed.done.running.begin(), trimmed.done.running.end());
    pg::call([&] {
        ArrayType* array = construct_array(running.data(), static_cast<int>(running.size()), XID8OID, sizeof(uint64),
                                           true, TYPALIGN_DOUBLE);
        std::array values{Int64GetDatum(stream), Int64GetDatum(trimmed.times),
                          UInt64GetDatum(trimmed.done.first_unseen), PointerGetDatum(array)};
        std::array<bool, values.size()> nulls{};
        HeapTuple row = heap_form_tuple(table->rd_att, values.data(), nulls.data());
        trimmed.tid ? CatalogTupleUpdate(table.get(), &*trimmed.tid, row) : CatalogTupleInsert(table.get(), row);
    });
}

bool try_lock(const Stream& stream) {
    constexpr int first_subid = 16;
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, MyDatabaseId, ExtensionRelationId, stream.relation, first_subid + (stream.key() & 0xFF));
    return pg::call(LockAcquire, &tag, ExclusiveLock, false, true) != LOCKACQUIRE_NOT_AVAIL;
}

using Controls = std::map<Oid, catalog::Control>;

// Of the rollups that have a cursor. The catalogs follow no snapshot, so they are asked only about the others.
Controls read_controls(Snapshot snapshot) {
    Controls controls;
    catalog::each_control(snapshot, [&](Oid table, const catalog::Control& control) {
        if (!control.streams.empty() && pg::relation_facts(table)) controls.emplace(table, control);
    });
    return controls;
}

bool has_reader_without_cursor(const Stream& stream, const Controls& controls) {
    return std::ranges::any_of(catalog::definitions_using(stream.relation), [&](const catalog::Definition& rollup) {
        return !controls.contains(rollup.table) && rollup.is_trusted() && core::holds(streams_of(rollup), stream.key());
    });
}

int64 trim_stream(const Stream& stream, const Controls& controls, const Controls& earlier, Snapshot snapshot) {
    if (has_reader_without_cursor(stream, controls)) return 0;
    std::vector<const core::Cursor*> cursors;
    core::Cursor common = cursor_of(snapshot);
    uint64 last_writer = UINT64_MAX;
    bool may_come_late = false;
    for (const Controls* seen : {&controls, &earlier}) {
        for (const auto& [table, control] : *seen) {
            if (!core::holds(control.streams, stream.key())) continue;
            cursors.push_back(&control.cursor);
            common = core::common(common, control.cursor);
            last_writer = std::min(last_writer, std::max(control.cursor.first_unseen, control.cursor.own_writer));
            may_come_late = may_come_late || !control.fingerprint;
        }
    }

    Trimmed trimmed = read_trimmed(stream.key(), snapshot);
    std::vector<core::WriterRange> ranges = (cursors.empty() ? core::Cursor{} : trimmed.done).uncovered();
    std::erase_if(ranges, [&](const core::WriterRange& range) { return range.first > last_writer; });
    for (core::WriterRange& range : ranges) range.last = std::min(range.last, last_writer);
    int64 deleted = 0;
    Search search(RowExclusiveLock);
    search.each(stream.key(), ranges, snapshot, [&](const Entry& entry) {
        const auto covers = [&](const core::Cursor* cursor) { return cursor->covers(entry.writer, entry.number); };
        if (!std::ranges::all_of(cursors, covers)) return true;
        search.remove();
        deleted++;
        return true;
    });
    search.close();
    if (deleted == 0) return 0;

    // Only a refresh waits for the decoder before it moves a cursor. Entries may still come behind any other.
    if (stream.kind != Stream::decoded || (!cursors.empty() && !may_come_late)) trimmed.done = common;
    trimmed.times++;
    write_trimmed(stream.key(), trimmed);
    return deleted;
}

}  // namespace

int64 trim(const std::vector<int64>& streams) {
    if (streams.empty()) return 0;
    std::vector<Stream> locked = core::each(streams, Stream::of_key);
    std::ranges::sort(locked);
    locked.erase(std::unique(locked.begin(), locked.end()), locked.end());
    std::erase_if(locked, std::not_fn(try_lock));
    const pg::ScratchMemory scratch;
    int64 deleted = 0;
    Controls earlier;
    pg::with_snapshot(GetActiveSnapshot(), [&] {
        pg::see_own_writes();
        earlier = read_controls(GetActiveSnapshot());
    });
    pg::with_latest([&](Snapshot snapshot) {
        // A rollup that the snapshot sees must show in the catalogs.
        pg::call([] { AcceptInvalidationMessages(); });
        const Controls controls = read_controls(snapshot);
        for (const Stream& stream : locked) deleted += trim_stream(stream, controls, earlier, snapshot);
    });
    return deleted;
}

int64 trim_all() {
    pg::TextRows rows;
    pg::as_superuser([&] {
        pg::execute_prepared(
            "DELETE FROM rollup.trimmed WHERE stream IN (SELECT stream FROM rollup.trimmed"
            " WHERE NOT EXISTS (SELECT FROM pg_class WHERE oid = (stream >> 8)::oid) FOR UPDATE SKIP LOCKED)"
            " AND NOT EXISTS (SELECT FROM rollup.log WHERE log.stream = trimmed.stream)",
            {});
        rows = pg::execute_prepared(
            "WITH RECURSIVE streams (key) AS (SELECT min(stream) FROM rollup.log UNION ALL"
            " SELECT (SELECT min(stream) FROM rollup.log WHERE stream > key) FROM streams WHERE key IS NOT NULL)"
            " SELECT key FROM streams WHERE key IS NOT NULL",
            {});
    });
    return trim(core::each(rows, [](const auto& row) -> int64 { return std::stoll(row[0].value()); }));
}

int64 times_trimmed(int64 stream, Snapshot snapshot) { return read_trimmed(stream, snapshot).times; }

}  // namespace rollup::log
