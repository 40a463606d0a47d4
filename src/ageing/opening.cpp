#include "ageing/opening.h"

#include "ageing/closing.h"
#include "audit/compare.h"
#include "refresh/refresh.h"

namespace rollup::ageing {
namespace {

void require_no_loss(const catalog::Rollup& rollup, const std::string& condition) {
    constexpr int stored = 1;
    constexpr int actual = 2;
    int64 lost = 0;
    pg::Workspace workspace;
    audit::late_groups(rollup, condition, false, workspace).each([&](TupleTableSlot* row) {
        lost += !row->tts_isnull[stored] && row->tts_isnull[actual] ? 1 : 0;
    });
    workspace.close();
    if (lost == 0) return;
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             {fmt::format("unsealing would remove {} stored row{} of rollup \"{}\"", lost, lost == 1 ? "" : "s",
                          rollup.name()),
              "Their source rows are gone, so these may be the only copy.",
              "rollup.late() lists them. Use force => true to remove them."});
}

}  // namespace

void open_groups(Oid table, const std::string& predicate, const std::string& condition, bool force) {
    // This path evaluates no seal, so it can remove one whose condition has begun to raise an error.
    if (condition == "true" && force && !catalog::get_definition(table).options.from_wal()) {
        catalog::lock_rollup(table);
        catalog::remove_seals(*catalog::open_rollup(table), predicate, condition);
        refresh::refresh(table, refresh::Method::full, true);
        return;
    }
    // This takes the locks, and brings the tables up to date for the check below.
    refresh::refresh(table, refresh::Method::automatic, true);
    ageing::with_latest_snapshot([&] {
        const auto rollup = catalog::open_rollup(table);
        if (!force) require_no_loss(*rollup, condition);
        catalog::remove_seals(*rollup, predicate, condition);
        catalog::require_rebuild(table, "groups were unsealed");
        pg::see_own_writes();
        // Under the same snapshot, so that no row is removed that the check did not see.
        refresh::rebuild_under_active_snapshot(table);
    });
}

}  // namespace rollup::ageing
