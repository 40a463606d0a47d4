#include "refresh/on_commit.h"

#include "board/announce.h"
#include "catalog/own_tables.h"
#include "catalog/triggers.h"
#include "lifecycle/restore.h"
#include "refresh/refresh.h"

namespace rollup::refresh {

void refresh_on_commit() {
    if (lifecycle::reserve_for_restore()) return;
    // Above READ COMMITTED, the snapshot may miss what other writers' refreshes have applied. The worker has been told,
    // and will do the refresh.
    if (IsolationUsesXactSnapshot() || XactReadOnly) return;
    std::vector<Oid> tables;
    for (const board::Announcement& announced : board::announcements()) {
        if (announced.on_commit) tables.push_back(announced.table);
    }
    if (tables.empty()) return;
    if (!catalog::is_updated()) {
        static bool has_warned = false;
        if (!std::exchange(has_warned, true))
            pg::report(WARNING, {"no rollup is refreshed on commit until the extension is updated", "",
                                 "Run ALTER EXTENSION rollup UPDATE."});
        return;
    }

    pg::with_snapshot(pg::call([] { return GetTransactionSnapshot(); }), [&] {
        catalog::Pipeline pipeline;
        std::erase_if(tables, [&](Oid table) {
            const auto rollup = catalog::find_definition(table);
            const auto control = catalog::read_control(table, GetActiveSnapshot());
            // A writer should not have to wait for a first fill.
            if (!rollup || rollup->options.paused || rollup->options.policy.kind != core::Policy::on_commit ||
                !control || !control->refreshed_at)
                return true;
            // Nothing is decoded here: this transaction may have written those sources, or hold the decoder itself.
            bool needs_worker = false;
            catalog::Pipeline own = catalog::pipeline_of(*rollup, [&](const catalog::Definition& above) {
                if (!catalog::follows_along(above)) return false;
                needs_worker = needs_worker || above.options.from_wal();
                return !above.options.from_wal();
            });
            // A refresh would enable the guard again, under a tool that still counts on writing the table.
            if (std::ranges::any_of(own.rollups,
                                    [](const auto& member) { return catalog::has_disabled_guard(member.first); }))
                return true;
            pipeline.rollups.merge(own.rollups);
            pipeline.reads.merge(own.reads);
            return needs_worker;
        });
        pg::during_commit([&] { refresh(pipeline, InvalidOid, Method::automatic); });
    });
    std::erase_if(board::announcements(),
                  [&](const auto& announced) { return !announced.urgent && core::holds(tables, announced.table); });
}

}  // namespace rollup::refresh
