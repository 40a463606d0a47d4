#include "refresh/mend_apart.h"

#include "lifecycle/lifecycle.h"
#include "pg/catalog.h"
#include "pg/errand.h"
#include "pg/giving_way.h"
#include "pg/replication.h"

namespace rollup::refresh {

void mend_apart(Oid table) {
    if (GetTopTransactionIdIfAny() != InvalidTransactionId || !pg::relation_facts(table)) return;
    const auto rollup = catalog::open_rollup(table);
    // A statement that is about to write has already copied its table's triggers.
    const auto is_written = [](Oid member) { return pg::holds_lock(member, RowExclusiveLock); };
    if (lifecycle::mending_stops_writers(*rollup) && std::ranges::none_of(rollup->members, is_written))
        pg::send_errand("rollup mender", "rollup_mender_main", table);
}

void serve_mending_errand(Datum argument) {
    pg::serve_errand(argument, [](uint64 table) {
        pg::giving_way([&] { lifecycle::mend(*catalog::open_rollup(static_cast<Oid>(table))); });
    });
}

}  // namespace rollup::refresh
