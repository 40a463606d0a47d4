#include "refresh/holding_back.h"

#include "capture/wal/decoder.h"
#include "catalog/own_tables.h"
#include "lifecycle/restore.h"
#include "log/trim.h"

namespace rollup::refresh {
namespace {

bool could_overflow() {
    const Oid table = catalog::own_table("log");
    const Datum size = pg::call([&] { return DirectFunctionCall1(pg_total_relation_size, ObjectIdGetDatum(table)); });
    return static_cast<double>(DatumGetInt64(size)) > log::max_backlog_bytes();
}

bool overflows(const engine::Backlog& backlog) { return static_cast<double>(backlog.bytes) > log::max_backlog_bytes(); }

bool holds_back(const engine::Backlog& backlog) {
    return backlog.pending() ? overflows(backlog) : is_worth_passing(backlog);
}

void give_up(const catalog::Definition& rollup, const engine::Backlog& backlog) {
    const std::string reason = "the pending changes outgrew rollup.max_backlog";
    // Writing the control row makes a refresh fail if its older snapshot still sees the batches.
    catalog::require_rebuild(rollup.table, reason);
    catalog::move_cursor(rollup.table, log::cursor_of(backlog.stretch.to, backlog.stretch.own_number),
                         log::streams_of(rollup));
    // The marker records the age and the number of the discarded changes, for rollup.status.
    log::Entry marker = log::marker(reason);
    marker.at = backlog.oldest.value_or(marker.at);
    marker.changes = static_cast<int>(std::min<int64>(backlog.total(), INT_MAX));
    log::append(log::own_stream(rollup), marker, pg::call(GetCurrentCommandId, true));
}

// A rollup that is being restored must not get a control row, which would say that the restore has ended.
bool is_being_restored(Oid table) {
    return !lifecycle::try_lock_out_restores(table) || !lifecycle::is_complete(*catalog::open_rollup(table));
}

}  // namespace

bool is_worth_passing(const engine::Backlog& backlog) {
    constexpr int64 many = 100;
    return !backlog.pending() && backlog.passed > 0 &&
           (backlog.passed >= many || log::is_worth_trimming(backlog.bytes));
}

void pass_over(const catalog::Definition& rollup, const engine::Backlog& backlog) {
    Assert(catalog::holds_rollup_lock(rollup.table) && !backlog.pending());
    const log::Stretch& stretch = backlog.stretch;
    catalog::move_cursor(rollup.table, log::cursor_of(stretch.to, stretch.own_number), stretch.streams);
}

void release_log(const catalog::Definition& seen) {
    const int64 most_batches = could_overflow() ? PG_INT64_MAX : 1;
    if (!holds_back(engine::read_backlog(seen, GetActiveSnapshot(), most_batches))) return;
    const auto rollup = catalog::try_lock_rollup(seen.table) ? catalog::find_definition(seen.table) : std::nullopt;
    if (!rollup) return;
    pg::with_snapshot(pg::call([] { return GetTransactionSnapshot(); }), [&] {
        const bool is_decoded =
            !rollup->options.from_wal() || (capture::try_lock_decoder() && capture::has_usable_slot());
        if (rollup->options.from_wal() && is_decoded) capture::decode_here(false);
        pg::see_own_writes();
        const engine::Backlog backlog = engine::read_backlog(*rollup, GetActiveSnapshot(), most_batches);
        if (!holds_back(backlog)) return;
        if (!backlog.pending()) {
            if (is_decoded) pass_over(*rollup, backlog);
        } else if (backlog.control || !is_being_restored(rollup->table)) {
            give_up(*rollup, backlog);
        }
    });
}

void release_log_of_broken_rollups() {
    std::vector<Oid> tables;
    catalog::each_control(GetActiveSnapshot(), [&](Oid table, const catalog::Control& control) {
        if (!control.streams.empty()) tables.push_back(table);
    });
    for (const Oid table : tables) {
        if (catalog::find_definition(table) || !catalog::try_lock_rollup(table) || catalog::find_definition(table))
            continue;
        catalog::require_rebuild(table, "its hidden objects were altered");
        catalog::move_cursor(table, {}, {});
        if (!pg::relation_facts(table)) catalog::forget(table);
    }
}

}  // namespace rollup::refresh
