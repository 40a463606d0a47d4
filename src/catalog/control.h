// The control row and the history: what is known about a rollup's stored rows. No dump holds them.
#pragma once

#include "core/cursor.h"
#include "core/schedule.h"
#include "pg/error.h"

namespace rollup::catalog {

struct Control {
    // Of the plan under which the rows were stored. Nothing means that they must be built again, for `rebuild_reason`.
    std::optional<int64> fingerprint{};
    std::string rebuild_reason{};
    bool stages_valid = true;  // false after a refresh that bypassed the stages and ran the query itself
    uint64 installed_by = 0;   // the transaction that last had to start capturing
    // Its place in the log, and the keys of the streams that it reads there. No streams means that it has no place yet.
    core::Cursor cursor{};
    std::vector<int64> streams{};
    int64 untrimmed = 0;    // bytes of the log that the cursor has passed since the last trim
    TimestampTz clock = 0;  // the value of now() that the rows stand for

    std::optional<TimestampTz> refreshed_at{};
    core::Duration duration{};
    std::vector<double> timings{};  // for the cost model

    TimestampTz seals_changed_at = 0;  // see seals_stamp()
    std::string ageing{};              // why the worker cannot seal or expire groups, or empty

    int errors = 0;
    TimestampTz failed_at = 0;
    std::string error{};
};

struct HistoryEntry {
    TimestampTz started_at = 0;
    core::Duration duration{};
    std::string method = "none";
    std::string reason{};
    int64 changes = 0;
    int64 rows_written = 0;
};

// No row, as after a restore, also means that the rows must be built again.
std::optional<Control> read_control(Oid table, Snapshot snapshot);

void each_control(Snapshot snapshot, const std::function<void(Oid table, const Control&)>& visit);

// Refreshes, changes of options and drops of one rollup take turns. Readers and writers never take this lock.
void lock_rollup(Oid table);
bool try_lock_rollup(Oid table);
bool is_locked_by_another(Oid table);
bool holds_rollup_lock(Oid table);

// Above READ COMMITTED, fails unless this transaction's snapshot sees the latest refresh.
void require_current_control(Oid table);

// `installed` says that capture has only just started. It sets Control::installed_by.
void require_rebuild(Oid table, const std::string& reason, bool installed = false);

void record_refresh(Oid table, const Control& control, const HistoryEntry& entry);
void record_failure(Oid table, const HistoryEntry& entry, const std::string& error);
void note_new_seals(Oid table);
void note_ageing(Oid table, const std::string& obstacle);
// The caller holds the rollup's lock, and the row exists.
void move_cursor(Oid table, const core::Cursor& cursor, const std::vector<int64>& streams);
void set_fingerprint(Oid table, int64 stored);
void forget(Oid table);

// A mark that a crash wipes out, along with the rows of unlogged sources.
void mark_uncrashed(Oid table);
bool is_uncrashed(Oid table, Snapshot snapshot);

inline core::Time to_time(TimestampTz time) { return core::Time(core::Duration(time)); }
inline TimestampTz to_timestamp(core::Time time) { return time.time_since_epoch().count(); }

}  // namespace rollup::catalog
