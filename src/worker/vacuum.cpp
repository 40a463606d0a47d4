#include "worker/vacuum.h"

#include "catalog/own_tables.h"
#include "worker/process.h"

namespace rollup::worker {
namespace {

void vacuum_log() {
    // VACUUM commits, so its memory must outlive a transaction.
    PortalContext =
        pg::call([] { return AllocSetContextCreate(TopMemoryContext, "rollup vacuum", ALLOCSET_DEFAULT_SIZES); });
    in_transaction([&] {
        const Oid table = catalog::own_table("log");
        if (table == InvalidOid) return;
        pg::call([&] {
            MemoryContextSwitchTo(PortalContext);
            VacuumStmt* statement = makeNode(VacuumStmt);
            statement->is_vacuumcmd = true;
            statement->options = list_make1(makeDefElem(pstrdup("skip_locked"), nullptr, -1));
            statement->rels = list_make1(makeVacuumRelation(nullptr, table, NIL));
            ExecVacuum(make_parsestate(nullptr), statement, true);
        });
    });
    MemoryContextDelete(std::exchange(PortalContext, nullptr));
}

}  // namespace

void vacuum_after(int64 trimmed) {
    constexpr int64 many = 2000;
    // Vacuum reads the whole index, which a paused rollup can make large. So it gets a tenth of the time at most.
    constexpr int rest = 10;
    static int64 dead = 0;
    static TimestampTz not_before = 0;
    dead += trimmed;
    const TimestampTz start = GetCurrentTimestamp();
    if (dead < many || start < not_before) return;
    vacuum_log();
    dead = 0;
    not_before = start + std::max<int64>(USECS_PER_SEC, rest * (GetCurrentTimestamp() - start));
}

}  // namespace rollup::worker
