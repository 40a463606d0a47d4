#include "worker/retain.h"

#include "ageing/closing.h"
#include "ageing/retention.h"
#include "capture/wal/decoder.h"
#include "capture/wal/slot.h"
#include "lifecycle/restore.h"
#include "pg/restore.h"
#include "refresh/refresh.h"
#include "worker/process.h"

namespace rollup::worker {
namespace {

class RetentionPass {
public:
    explicit RetentionPass(Oid table) : table_(table) {}

    bool is_busy = false;
    std::string note;

    void close(catalog::SealKind kind) {
        const auto rollup = catalog::find_definition(table_);
        if (!rollup || rollup->retention.key.empty()) return;
        // As rollup.seal does, it refreshes the owner's manual rollups too.
        const catalog::Pipeline pipeline = catalog::pipeline_of(*rollup, [&](const catalog::Definition& above) {
            return catalog::follows_along(above) || above.owner == rollup->owner || above.options.paused;
        });
        const ageing::Retaining retaining(table_, kind);
        if (!retaining.is_due() ||
            !std::ranges::all_of(pipeline.rollups, [&](const auto& member) { return is_ready(member.second); }))
            return;
        if (wait_for(retaining.obstacle())) return;
        is_busy = !std::ranges::all_of(pipeline.rollups, [](const auto& member) { return try_lock(member.second); });
        if (is_busy) return;

        pg::call(pgstat_report_activity, STATE_RUNNING, ("ageing of rollup " + pg::relation_sql(table_)).c_str());
        const pg::Restore leave(capture::may_use_slot_here, false);
        refresh::refresh(pipeline, InvalidOid, refresh::Method::automatic);
        ageing::with_latest_snapshot([&] { wait_for(ageing::Retaining(table_, kind).close()); });
    }

    void record() const {
        const auto control = catalog::read_control(table_, GetActiveSnapshot());
        if (!control || control->ageing == note || !catalog::try_lock_rollup(table_)) return;
        // If the policy has just been removed, no later pass would clear the note, so none is written.
        const auto rollup = catalog::find_definition(table_);
        if (rollup && !rollup->retention.key.empty()) catalog::note_ageing(table_, note);
    }

private:
    static bool try_lock(const catalog::Definition& member) {
        return catalog::try_lock_rollup(member.table) && pg::relation_facts(member.table) &&
               (!member.options.from_wal() || !catalog::is_locked_by_another(InvalidOid));
    }

    // A group must not be sealed while an upstream rollup has yet to deliver its rows.
    bool is_ready(const catalog::Definition& member) {
        const auto planned = catalog::open_rollup(member.table);
        const auto control = catalog::read_control(member.table, GetActiveSnapshot());
        const char* state = nullptr;
        if (member.options.paused) {
            state = "is paused";
        } else if (!lifecycle::try_lock_out_restores(member.table) || planned->guard_disabled ||
                   (!control && !lifecycle::is_complete(*planned))) {
            state = "is being restored";
        } else if (control && !control->refreshed_at) {
            state = "is unpopulated";
        } else if (member.options.from_wal() && !capture::has_usable_slot()) {
            state = "has no replication slot";
        }
        if (state != nullptr)
            note = fmt::format("ageing waits, because rollup {} {}", pg::relation_sql(member.table), state);
        return state == nullptr;
    }

    bool wait_for(Oid reader) {
        if (reader == InvalidOid) return false;
        note = fmt::format("an expiry waits for rollup {} to seal the groups that it would change",
                           pg::relation_sql(reader));
        return true;
    }

    Oid table_;
};

}  // namespace

bool retain(const catalog::Definition& rollup) {
    RetentionPass pass(rollup.table);
    // Each in a transaction of its own, so that an expiry that fails does not undo the seal.
    for (const catalog::SealKind kind : {catalog::SealKind::aged, catalog::SealKind::expired}) {
        if (const auto failure = in_transaction([&] { pass.close(kind); })) {
            pass.note = "ageing failed: " + *failure;
            pg::report(LOG, {"ageing a rollup failed: " + *failure});
        }
        if (pass.is_busy) return false;
        if (!pass.note.empty()) break;
    }
    in_transaction([&] { pass.record(); });
    return true;
}

}  // namespace rollup::worker
