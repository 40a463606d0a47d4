#include "lifecycle/update.h"

#include "board/announce.h"
#include "catalog/own_tables.h"
#include "catalog/seals.h"
#include "lifecycle/lifecycle.h"
#include "log/delta_0_1.h"
#include "log/pending.h"
#include "pg/giving_way.h"
#include "pg/nodes.h"

namespace rollup::lifecycle {
namespace {

// Returns the error's text. A rollup that cannot be planned must not keep the others from being updated.
std::string failure_of(const std::function<void()>& step) {
    try {
        pg::subtransaction(step);
    } catch (const pg::Error& error) {
        const int category = ERRCODE_TO_CATEGORY(error.sqlstate());
        if (category == ERRCODE_OPERATOR_INTERVENTION || category == ERRCODE_INSUFFICIENT_RESOURCES ||
            category == ERRCODE_TRANSACTION_ROLLBACK || error.sqlstate() == ERRCODE_LOCK_NOT_AVAILABLE)
            throw;
        return error.what();
    }
    return "";
}

void update_rollup(catalog::Definition rollup, Snapshot snapshot) {
    const auto control = catalog::read_control(rollup.table, snapshot);
    // One that was restored and not yet refreshed is rebuilt, as if it had been restored into this version.
    if (!control) return;
    std::optional<int64> fingerprint;
    const std::string failure = failure_of([&] {
        const auto planned = catalog::open_rollup(rollup.table);
        if (log::take_over_delta_0_1(rollup, snapshot) && control->fingerprint == planned->fingerprint_0_1())
            fingerprint = planned->fingerprint;
    });
    catalog::write_definition(rollup);
    catalog::move_cursor(rollup.table, control->cursor, log::streams_of(rollup));
    // Seals that cannot be filed now are evaluated one by one, as before.
    if (catalog::find_seals_table(rollup) != InvalidOid)
        failure_of([&] { catalog::ensure_seals_table(*catalog::open_rollup(rollup.table)); });
    if (fingerprint) {
        catalog::set_fingerprint(rollup.table, *fingerprint);
    } else if (control->fingerprint) {
        catalog::require_rebuild(rollup.table, failure.empty()
                                                   ? "a function, view or type that the query uses has changed"
                                                   : "taking it over from version 0.1 failed: " + failure);
    }
}

}  // namespace

void lock_for_update() {
    if (IsolationUsesXactSnapshot()) {
        pg::fail(ERRCODE_INVALID_TRANSACTION_STATE, {"the extension rollup can be updated only at READ COMMITTED", "",
                                                     "Begin with BEGIN ISOLATION LEVEL READ COMMITTED."});
    }
    pg::giving_way([] {
        for (const catalog::Definition& rollup : catalog::all_definitions()) {
            catalog::lock_rollup(rollup.table);
            lock_sources(rollup, false);
            for (const Oid relation : {rollup.view, rollup.delta_0_1}) {
                if (relation != InvalidOid) pg::lock_out_writers(relation, AccessExclusiveLock);
            }
        }
        for (const char* table : {"control", "decoder"})
            pg::lock_out_writers(catalog::own_table(table), AccessExclusiveLock);
    });
}

void update_from_0_1() {
    for (const catalog::Definition& rollup : catalog::all_definitions()) {
        const pg::ScratchMemory scratch;
        if (rollup.delta_0_1 != InvalidOid) pg::with_latest([&](Snapshot latest) { update_rollup(rollup, latest); });
    }
    board::announce(InvalidOid, true);
}

}  // namespace rollup::lifecycle
