#include "catalog/control.h"

#include "catalog/meter.h"
#include "catalog/own_tables.h"
#include "catalog/rollup.h"
#include "pg/catalog.h"
#include "pg/compat.h"
#include "pg/replication.h"
#include "pg/rows.h"
#include "pg/session.h"
#include "pg/spi.h"

namespace rollup::catalog {
namespace {

// The columns of rollup.control, from 0.
enum Field {
    fingerprint = 1,
    rebuild_reason,
    stages_valid,
    installed_by,
    first_unseen,
    running,
    clock,
    refreshed_at,
    duration,
    timings,
    errors,
    failed_at,
    error,
    seals_changed_at,
    streams,
    own_writer = streams + 2,
    own_number,
    untrimmed,
    ageing
};

Control control_in(const pg::RowBuffer& row, int width) {
    const auto number = [&](Field field) { return row.nulls[field] ? 0 : DatumGetInt64(row.values[field]); };
    const auto words = [&](Field field) { return row.nulls[field] ? "" : pg::to_string(row.values[field]); };
    Control control;
    if (!row.nulls[fingerprint]) control.fingerprint = number(fingerprint);
    control.rebuild_reason = words(rebuild_reason);
    control.stages_valid = DatumGetBool(row.values[stages_valid]);
    control.installed_by = number(installed_by);
    control.cursor = {static_cast<uint64>(number(first_unseen)), pg::elements<uint64>(row.values[running])};
    std::ranges::sort(control.cursor.running);  // version 0.1 did not
    control.clock = number(clock);
    if (!row.nulls[refreshed_at]) control.refreshed_at = number(refreshed_at);
    control.duration = core::Duration(number(duration));
    control.timings = pg::elements<double>(row.values[timings]);
    control.errors = DatumGetInt32(row.values[errors]);
    control.failed_at = number(failed_at);
    control.error = words(error);
    control.seals_changed_at = number(seals_changed_at);
    // A row without the later columns: ALTER EXTENSION rollup UPDATE has not been run yet.
    if (width <= untrimmed) return control;
    control.cursor.own_writer = number(own_writer);
    control.cursor.own_number = number(own_number);
    control.streams = pg::elements<int64>(row.values[streams]);
    control.untrimmed = number(untrimmed);
    if (width > ageing) control.ageing = words(ageing);
    return control;
}

void write(const char* sql, Oid table, std::vector<pg::Text> parameters = {}) {
    parameters.insert(parameters.begin(), std::to_string(table));
    pg::as_superuser([&] { pg::execute_prepared(sql, parameters); });
}

pg::Text text(auto number) { return std::to_string(number); }

// History is a ring of 100 rows for each rollup.
void add_history(Oid table, const HistoryEntry& entry, const pg::Text& failure) {
    write(
        "INSERT INTO rollup.refreshes SELECT rollup, refreshes % 100, rollup.to_time($2::bigint),"
        " $3::bigint * interval '1 microsecond', $4, $5, $6::bigint, $7::bigint, $8"
        " FROM rollup.control WHERE rollup = $1::oid"
        " ON CONFLICT (rollup, slot) DO UPDATE SET (started_at, duration, method, reason, changes, rows_written, "
        "error) ="
        " (excluded.started_at, excluded.duration, excluded.method, excluded.reason, excluded.changes,"
        " excluded.rows_written, excluded.error)",
        table,
        {text(entry.started_at), text(entry.duration.count()), entry.method, entry.reason, text(entry.changes),
         text(entry.rows_written), failure});
}

LOCKTAG rollup_lock(Oid table) {
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, MyDatabaseId, ExtensionRelationId, table, 1);
    return tag;
}

}  // namespace

std::optional<Control> read_control(Oid table, Snapshot snapshot) {
    std::optional<Control> result;
    read_own_table("control", ObjectIdGetDatum(table), snapshot,
                   [&](const OwnRow& row) { result = control_in(row.columns, row.width); });
    return result;
}

void each_control(Snapshot snapshot, const std::function<void(Oid table, const Control&)>& visit) {
    read_own_table("control", std::nullopt, snapshot, [&](const OwnRow& row) {
        visit(DatumGetObjectId(row.columns.values[0]), control_in(row.columns, row.width));
    });
}

// The lock's tag is that of no real object: a rollup, as a member of the class of extensions.
void lock_rollup(Oid table) {
    pg::call(LockDatabaseObject, ExtensionRelationId, table, uint16{1}, ExclusiveLock);
    if (table != InvalidOid) begin_upkeep(table);
}

bool is_locked_by_another(Oid table) { return pg::is_lock_taken(rollup_lock(table), RowShareLock); }

bool holds_rollup_lock(Oid table) { return pg::holds_lock(rollup_lock(table), ExclusiveLock); }

bool try_lock_rollup(Oid table) {
    const LOCKTAG tag = rollup_lock(table);
    const bool locked = pg::call(LockAcquire, &tag, ExclusiveLock, false, true) != LOCKACQUIRE_NOT_AVAIL;
    pg::call([] { AcceptInvalidationMessages(); });
    return locked;
}

void require_current_control(Oid table) {
    if (!IsolationUsesXactSnapshot()) return;
    // This locks the row, which fails if the snapshot is too old, and leaves no dead version of it.
    write(
        "INSERT INTO rollup.control AS c (rollup) VALUES ($1::oid) ON CONFLICT (rollup) DO UPDATE SET errors = "
        "c.errors WHERE false",
        table);
}

void require_rebuild(Oid table, const std::string& reason, bool installed) {
    write(
        "INSERT INTO rollup.control AS c (rollup, rebuild_reason, installed_by) VALUES ($1::oid, $2, $3::xid8)"
        " ON CONFLICT (rollup) DO UPDATE SET fingerprint = NULL, rebuild_reason = excluded.rebuild_reason,"
        " installed_by = coalesce(excluded.installed_by, c.installed_by)",
        table,
        {reason, installed ? pg::Text(std::to_string(pg::call([] { return GetTopFullTransactionId(); }).value))
                           : std::nullopt});
}

void record_refresh(Oid table, const Control& control, const HistoryEntry& entry) {
    Assert(holds_rollup_lock(table));
    const core::Cursor& cursor = control.cursor;
    write(
        "INSERT INTO rollup.control AS c (rollup, fingerprint, stages_valid, clock, refreshed_at, duration, timings,"
        " first_unseen, running, own_writer, own_number, streams, untrimmed)"
        " VALUES ($1::oid, $2::bigint, $3::boolean, rollup.to_time($4::bigint), rollup.to_time($5::bigint), $6::bigint,"
        " $7::float8[], $8::xid8, $9::xid8[], $10::xid8, $11::bigint, $12::bigint[], $13::bigint)"
        " ON CONFLICT (rollup) DO UPDATE SET (fingerprint, stages_valid, clock, refreshed_at, duration, timings,"
        " first_unseen, running, own_writer, own_number, streams, untrimmed, rebuild_reason, errors, error, refreshes)"
        " = (excluded.fingerprint, excluded.stages_valid, excluded.clock, excluded.refreshed_at, excluded.duration,"
        " excluded.timings, excluded.first_unseen, excluded.running, excluded.own_writer, excluded.own_number,"
        " excluded.streams, excluded.untrimmed, NULL, 0, NULL, c.refreshes + 1)",
        table,
        {text(control.fingerprint.value()), fmt::to_string(control.stages_valid), text(control.clock),
         text(entry.started_at), text(entry.duration.count()), pg::array_text(control.timings),
         text(cursor.first_unseen), pg::array_text(cursor.running), text(cursor.own_writer), text(cursor.own_number),
         pg::array_text(control.streams), text(control.untrimmed)});
    add_history(table, entry, std::nullopt);
    // The first fill is not counted as a refresh, and neither is one with nothing to do.
    const auto rollup = open_rollup(table);
    end_upkeep(rollup->definition,
               control.refreshed_at && entry.method != "none" ? std::optional(entry.duration) : std::nullopt);
    if (!control.refreshed_at) disown_scans(rollup->definition);
}

void record_failure(Oid table, const HistoryEntry& entry, const std::string& error) {
    write(
        "INSERT INTO rollup.control AS c (rollup, errors, failed_at, error, duration)"
        " VALUES ($1::oid, 1, clock_timestamp(), $2, $3::bigint)"
        " ON CONFLICT (rollup) DO UPDATE SET errors = c.errors + 1, failed_at = excluded.failed_at,"
        " error = excluded.error, duration = excluded.duration, refreshes = c.refreshes + 1",
        table, {error, text(entry.duration.count())});
    add_history(table, entry, error);
    if (const auto rollup = find_definition(table)) end_upkeep(*rollup, entry.duration);
}

void note_new_seals(Oid table) {
    write("UPDATE rollup.control SET seals_changed_at = clock_timestamp() WHERE rollup = $1::oid", table);
    end_upkeep(get_definition(table), std::nullopt);
}

void note_ageing(Oid table, const std::string& obstacle) {
    write("UPDATE rollup.control SET ageing = $2 WHERE rollup = $1::oid", table, {obstacle});
}

void move_cursor(Oid table, const core::Cursor& cursor, const std::vector<int64>& keys) {
    write(
        "UPDATE rollup.control SET (first_unseen, running, own_writer, own_number, streams) ="
        " ($2::xid8, $3::xid8[], $4::xid8, $5::bigint, $6::bigint[]) WHERE rollup = $1::oid",
        table,
        {text(cursor.first_unseen), pg::array_text(cursor.running), text(cursor.own_writer), text(cursor.own_number),
         pg::array_text(keys)});
}

void set_fingerprint(Oid table, int64 stored) {
    write("UPDATE rollup.control SET fingerprint = $2::bigint WHERE rollup = $1::oid", table, {text(stored)});
}

void forget(Oid table) {
    write(
        "WITH a AS (DELETE FROM rollup.control WHERE rollup = $1::oid),"
        " b AS (DELETE FROM rollup.uncrashed WHERE rollup = $1::oid) DELETE FROM rollup.refreshes WHERE rollup = "
        "$1::oid",
        table);
}

void mark_uncrashed(Oid table) { write("INSERT INTO rollup.uncrashed VALUES ($1::oid) ON CONFLICT DO NOTHING", table); }

bool is_uncrashed(Oid table, Snapshot snapshot) {
    bool found = false;
    if (!RecoveryInProgress())
        read_own_table("uncrashed", ObjectIdGetDatum(table), snapshot, [&](const OwnRow&) { found = true; });
    return found;
}

}  // namespace rollup::catalog
