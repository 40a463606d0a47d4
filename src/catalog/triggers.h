// The capture triggers on sources, and the guards on the tables that only a refresh may write.
#pragma once

#include "catalog/definition.h"

namespace rollup::catalog {

inline constexpr const char* row_trigger_name = "rollup_capture";
inline constexpr const char* truncate_trigger_name = "rollup_truncate";
inline constexpr const char* guard_name = "rollup_guard";

// Whether it is a table that holds rows, and whose every change fires a trigger.
bool can_capture(Oid table);

// The tables that hold a source's rows, each locked. Every one has its own triggers, shared by all rollups.
std::vector<Oid> members(const analyze::Source& source, LOCKMODE lock);

// Whether a source's changes come from the WAL. A source that is a rollup has triggers even so, since one transaction
// refreshes both.
bool is_decoded(const Definition& rollup, int source);

// For decoding, a table needs only the trigger for TRUNCATE, and its old rows in the WAL.
bool has_capture(Oid table, bool decoded);
void ensure_capture(Oid table, bool decoded);

// The table's row trigger for capture, or InvalidOid if it has none that works. It takes no lock, since the decoder
// calls it too. `or_ordinary` also accepts a trigger that does not fire when session_replication_role is replica.
Oid working_row_trigger(Relation table, bool or_ordinary = false);

// Call it when the table's owner has set REPLICA IDENTITY FULL, so that the identity stays when capture from the WAL
// ends.
void forget_old_identity(Oid table);

// For all tables of all sources. The caller has locked out the writers who would not capture what is needed now.
void ensure_capture(const Definition& rollup);

// A rollup that captures a table's changes, and as which of its sources.
struct Reader {
    Definition definition;
    int source;
};
std::vector<Reader> readers_of(Oid table);

// Drops the table's capture triggers that no rollup needs any more. Restores its replica identity if no rollup captures
// it from the WAL.
void release_capture(Oid table);

// Citus allows no trigger on its tables. Their shards have the guards.
bool has_guard(Oid table);
bool has_disabled_guard(Oid table);
void ensure_guard(Oid table);
void remove_guard(Oid table);

// Drops both capture triggers and the guard, even if a rollup needs them.
void remove_triggers(Oid table);

}  // namespace rollup::catalog
