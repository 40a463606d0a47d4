#include "capture/wal/decoder.h"

#include "board/announce.h"
#include "catalog/control.h"
#include "catalog/pipeline.h"
#include "pg/catalog.h"
#include "pg/replication.h"
#include "pg/spi.h"

namespace rollup::capture {
namespace {

// Each decoding reads the WAL again from the slot's restart point, so that must not fall far behind.
constexpr uint64 advance_after = uint64{1} << 20U;

struct Stored {
    XLogRecPtr position = InvalidXLogRecPtr;
    bool committed = false;
};

Stored stored_position() {
    pg::TextRows rows;
    pg::as_superuser([&] {
        rows = pg::execute_prepared(
            "SELECT decoded_to - '0/0', written_by IS DISTINCT FROM pg_current_xact_id_if_assigned() FROM "
            "rollup.decoder",
            {});
    });
    return rows.empty() ? Stored{} : Stored{std::stoull(rows[0][0].value()), rows[0][1] == "t"};
}

void store_position(XLogRecPtr position) {
    pg::as_superuser([&] {
        pg::execute_prepared(
            "INSERT INTO rollup.decoder VALUES (true, $1::pg_lsn, pg_current_xact_id())"
            " ON CONFLICT (single) DO UPDATE SET decoded_to = excluded.decoded_to, written_by = excluded.written_by",
            {pg::lsn_text(position)});
    });
}

// An asynchronous commit is visible before it is on disk, and only what is on disk is decoded.
XLogRecPtr flush_wal() {
    return pg::call([] {
        char nothing = 0;
        XLogBeginInsert();
        XLogRegisterData(&nothing, sizeof nothing);
        const XLogRecPtr end = XLogInsert(RM_XLOG_ID, XLOG_NOOP);
        XLogFlush(end);
        return end;
    });
}

void announce_readers_of(Oid delta) {
    for (const catalog::Definition& rollup : catalog::definitions_using(delta)) {
        board::announce(rollup.table);
        for (const catalog::Definition& below : catalog::downstream_of(rollup.table)) board::announce(below.table);
    }
}

}  // namespace

void lock_decoder() { catalog::lock_rollup(InvalidOid); }

bool try_lock_decoder() { return catalog::try_lock_rollup(InvalidOid); }

bool ensure_slot() {
    make_slot();
    lock_decoder();
    // The worker may have dropped it in between.
    make_slot();
    return has_usable_slot();
}

void advance_slot() {
    Assert(catalog::holds_rollup_lock(InvalidOid));
    const auto slot = slot_state();
    const Stored stored = stored_position();
    if (!slot || !slot->usable || !stored.committed || stored.position <= slot->confirmed) return;
    flush_wal();
    advance_slot_to(stored.position);
    // The restart point can only move to a list of running transactions, which the server logs just every 15 seconds.
    if (stored.position - slot->restart > advance_after) pg::call([] { LogStandbySnapshot(); });
}

void decode() {
    Assert(catalog::holds_rollup_lock(InvalidOid));
    const auto slot = slot_state();
    if (!slot || !slot->usable) {
        pg::fail(
            ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
            {fmt::format("replication slot \"{}\" is missing or has been invalidated", slot_name()),
             "A transaction that has written cannot make one.", "Refresh the rollup in a transaction of its own."});
    }
    const XLogRecPtr end = flush_wal();
    const XLogRecPtr position = stored_position().position;
    const bool has_missed = position < slot->confirmed || position > end;
    if (!has_missed && position - slot->confirmed > advance_after) advance_slot();
    const CommandId command = pg::call(GetCurrentCommandId, true);
    std::set<Oid> deltas;
    read_slot(has_missed ? slot->confirmed : position, end, [&](Oid delta, const log::DeltaRow& row) {
        log::append(delta, row, command);
        deltas.insert(delta);
    });
    std::ranges::for_each(deltas, announce_readers_of);
    if (has_missed) {
        for (const catalog::Definition& rollup : catalog::all_definitions()) {
            if (rollup.options.from_wal()) log::append_marker(rollup, "the replication slot was lost, or is new");
        }
    }
    store_position(end);
}

bool keep_slot_if_used() {
    const bool used =
        pg::find_schema(catalog::data_schema) != InvalidOid &&
        std::ranges::any_of(catalog::all_definitions(), [](const auto& rollup) { return rollup.options.from_wal(); });
    if (!used) drop_slot();
    return used;
}

bool has_written(const std::vector<Oid>& tables) {
    return GetTopTransactionIdIfAny() != InvalidTransactionId &&
           std::ranges::any_of(tables, [](Oid table) { return pg::holds_lock(table, RowExclusiveLock); });
}

}  // namespace rollup::capture
