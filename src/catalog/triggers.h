// The capture triggers on sources, and the guards on the tables that only a refresh may write.
#pragma once

#include "catalog/definition.h"

namespace rollup::catalog {

inline constexpr const char* row_trigger_name = "rollup_capture";
inline constexpr const char* truncate_trigger_name = "rollup_truncate";
inline constexpr const char* guard_name = "rollup_guard";

// The tables that hold a source's rows, each locked. Every one has its own triggers, shared by all rollups.
std::vector<Oid> members(const analyze::Source& source, LOCKMODE lock);

bool has_capture(Oid table);
void ensure_capture(Oid table);

// A rollup that captures a table's changes, and as which of its sources.
struct Reader {
    Definition definition;
    int source;
};
std::vector<Reader> readers_of(Oid table);

// Drops the table's capture triggers if no rollup reads it any more.
void release_capture(Oid table);

bool has_guard(Oid table);
bool has_disabled_guard(Oid table);
void ensure_guard(Oid table);

}  // namespace rollup::catalog
