// Running code as another role, under other settings or under a given snapshot.
//
// Each of these puts things back when `body` returns. If it throws, the rollback that must follow does so.
#pragma once

#include "pg/error.h"

namespace rollup::pg {

using Settings = std::vector<std::pair<std::string, std::string>>;

// Changes a setting until the innermost with_settings() or as_role() ends.
void set(const char* name, const char* value);

void with_settings(const Settings& settings, const std::function<void()>& body);

// A security-restricted operation with a search path that no other role can write to, and without JIT.
void as_role(Oid role, const Settings& settings, const std::function<void()>& body);

// For the extension's own tables and objects. No code of a user's may run here.
void as_superuser(const std::function<void()>& body);

// Lets a table's owner read it whole even if its row security is forced.
void without_forced_row_security(const std::function<void()>& body);

// Makes a copy of the snapshot the active one.
void with_snapshot(Snapshot snapshot, const std::function<void()>& body);

// Runs `body` with a snapshot of this moment, whatever the isolation level. It does not become the active one.
void with_latest(const std::function<void(Snapshot)>& body);

// Lets the active snapshot see this transaction's writes so far, and still no later commit.
void see_own_writes();

}  // namespace rollup::pg
