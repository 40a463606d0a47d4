// A restore makes and loads a rollup's objects one at a time, in any order. A refresh in between would take some of the
// rows for all of them, and could lose sealed ones.
#pragma once

#include "catalog/rollup.h"

namespace rollup::lifecycle {

bool is_restoring_session();

// The rollup that has this table, as NAME or as a hidden one.
std::optional<catalog::Definition> rollup_owning(Oid table);

// A view that relies on a primary key is first restored as a stand-in that selects only NULLs. Its query follows once
// the key is there, which with --jobs may be after everything else.
bool is_stand_in(Oid view);

// A stand-in that hides some of what the rollup is known to read, or InvalidOid.
Oid awaited_view(const catalog::Rollup& rollup);

// Whether all views, triggers and indexes are there. A restore makes a table's guard only after its rows.
bool is_complete(const catalog::Rollup& rollup);

// A data-only restore loads rows into a complete rollup, and only the end of its session shows that it has finished. In
// such a session, this keeps scheduled refreshes away from the announced rollups until the session ends, and returns
// true.
bool reserve_for_restore();

// Returns false if a restore has reserved the rollup. Otherwise no restore can reserve it until this transaction ends.
bool try_lock_out_restores(Oid table);
bool is_reserved(Oid table);

// Whether the guard lets this statement through, since it is the owner's restore. The rollup is then rebuilt.
bool admit_restore(const TriggerData& event);

// For a table whose triggers have changed. Without its guard, a table of a rollup may get any rows.
void follow_guard(Oid table);

}  // namespace rollup::lifecycle
