// DDL on what a query reads or calls, which could change its result without capture noticing.
#pragma once

#include "pg/error.h"

namespace rollup::ddl {

// Puts back a capture trigger that was disabled or dropped. A rollup that lost its guard is built again.
void follow_triggers(Oid table);

// Call it for a view that a user has made, changed or moved. If the view is a definition, the sources' writers will
// capture for it, so the user must have the TRIGGER right on the sources.
void require_right_to_capture(Oid view);

// For a function, view or enum that has changed. Each plan's fingerprint tells whether it matters.
void follow_new_meaning(Oid object);

// Seals name the keys by their order. So a view's new query must not turn a key of a rollup with seals into a measure,
// or the reverse. Call the first while the catalogs show the old query, and the second with its result afterwards.
using KeysByRollup = std::map<Oid, std::vector<int>>;
KeysByRollup keys_under_seals(Oid view);
void require_same_keys(Oid view, const KeysByRollup& before);

void follow_persistence(Oid table);

// Call it before SET LOGGED. It appends a marker if a crash has emptied the table, which could not be detected
// afterwards.
void follow_logging(Oid table);

// Call it after ALTER TABLE ... REPLICA IDENTITY. A table that is captured from the WAL stays FULL, and gets the
// requested identity when that capture ends.
void follow_identity(Oid table);

// These raise an error if a publication makes updates of a table that is captured from the WAL fail. The first checks
// one table with its partitions, and the second all sources.
void require_publishable_family(Oid table);
void require_publishable_sources();

// For a table that may have got another access method, or have been given to Citus. It loses its capture triggers, and
// its rollups are told, since no write will tell them.
void follow_table_kind(Oid table);

// SET EXPRESSION computes a generated column afresh, with no row event.
void follow_new_values(const RangeVar* table, const char* column);

}  // namespace rollup::ddl
