#include "capture/wal/decoder.h"

#include "board/announce.h"
#include "board/board.h"
#include "board/waking.h"
#include "catalog/control.h"
#include "catalog/own_tables.h"
#include "log/entry.h"
#include "pg/catalog.h"
#include "pg/replication.h"
#include "pg/spi.h"

namespace rollup::capture {
namespace {

// Each decoding reads the WAL again from the slot's restart point, so that must not fall far behind.
constexpr uint64 advance_after = uint64{1} << 20U;

// The row of rollup.decoder.
struct Stored {
    XLogRecPtr position = InvalidXLogRecPtr;
    core::Cursor decoded{};
};

Stored read_stored() {
    enum Field { decoded_to = 1, written_by, first_unseen, running, alone };
    Stored stored;
    pg::with_latest([&](Snapshot latest) {
        catalog::read_own_table("decoder", std::nullopt, latest, [&](const catalog::OwnRow& row) {
            const Datum* values = row.columns.values;
            stored = {DatumGetUInt64(values[decoded_to]),
                      {DatumGetUInt64(values[first_unseen]), pg::elements<uint64>(values[running]),
                       DatumGetUInt64(values[written_by]), DatumGetBool(values[alone]) ? core::last_number : 0}};
        });
    });
    return stored;
}

void store(XLogRecPtr position, const core::Cursor& decoded, bool alone) {
    pg::as_superuser([&] {
        pg::execute_prepared(
            "INSERT INTO rollup.decoder VALUES (true, $1::pg_lsn, pg_current_xact_id(), $2::xid8, $3::xid8[], "
            "$4::boolean)"
            " ON CONFLICT (single) DO UPDATE SET (decoded_to, written_by, first_unseen, running, alone) ="
            " (excluded.decoded_to, excluded.written_by, excluded.first_unseen, excluded.running, excluded.alone)",
            {pg::lsn_text(position), std::to_string(decoded.first_unseen), pg::array_text(decoded.running),
             fmt::to_string(alone)});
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

SlotState require_slot() {
    if (const auto slot = slot_state(); slot && slot->usable) return *slot;
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             {fmt::format("replication slot \"{}\" is missing or has been invalidated", slot_name()),
              "A transaction that has written cannot make one.", "Refresh the rollup in a transaction of its own."});
}

// The lock's holder only decodes, or makes a short refresh, so a user's lock_timeout should not end the wait.
void lock_decoder() {
    pg::with_settings({{"lock_timeout", "0"}}, [] { catalog::lock_rollup(InvalidOid); });
}

bool is_any_from_wal() {
    return pg::find_schema(catalog::data_schema) != InvalidOid &&
           std::ranges::any_of(catalog::all_definitions(),
                               [](const auto& rollup) { return rollup.options.from_wal(); });
}

}  // namespace

bool try_lock_decoder() { return catalog::try_lock_rollup(InvalidOid); }

void ensure_slot() {
    hold_slot();
    make_slot();
    // The markers for what a new slot has missed must come before the snapshot of the rebuild that they ask for.
    const XLogRecPtr position = read_stored().position;
    if (const auto slot = slot_state(); slot && slot->usable && position < slot->confirmed)
        send_slot_errand(SlotTask::decode);
}

void advance_slot() {
    Assert(catalog::holds_rollup_lock(InvalidOid));
    const auto slot = slot_state();
    const XLogRecPtr position = read_stored().position;
    if (!slot || !slot->usable || position <= slot->confirmed) return;
    flush_wal();
    advance_slot_to(position);
    // The restart point can only move to a list of running transactions, which the server logs just every 15 seconds.
    if (position - slot->restart > advance_after) pg::call([] { LogStandbySnapshot(); });
}

void decode_here(bool alone) {
    Assert(catalog::holds_rollup_lock(InvalidOid));
    const SlotState slot = require_slot();
    core::Cursor decoded;
    pg::with_latest([&](Snapshot now) { decoded = log::cursor_of(now); });
    const XLogRecPtr end = flush_wal();
    const XLogRecPtr position = read_stored().position;
    const bool has_missed = position < slot.confirmed || position > end;
    if (!has_missed && position - slot.confirmed > advance_after) advance_slot();
    read_slot(has_missed ? slot.confirmed : position, end);
    if (has_missed) {
        for (const catalog::Definition& rollup : catalog::all_definitions()) {
            if (rollup.options.from_wal()) log::append_marker(rollup, "the replication slot was lost, or is new");
        }
    }
    store(end, decoded, alone);
}

void decode() {
    require_slot();
    if (!can_use_slot_here()) return send_slot_errand(SlotTask::decode);
    lock_decoder();
    decode_here(false);
}

void serve_slot_errand(Datum argument) {
    pg::serve_errand(argument, [](uint64 task) {
        if (static_cast<SlotTask>(task) == SlotTask::make) return make_slot_here();
        lock_decoder();
        decode_here(true);
    });
}

bool has_decoded(const core::Cursor& seen) { return read_stored().decoded.includes(seen); }

bool await_decoder(Snapshot snapshot, const std::function<core::Duration()>& patience) {
    using namespace std::chrono_literals;
    constexpr auto round_trip = 3ms;
    constexpr double bytes_in_a_microsecond = 200;
    const core::Cursor seen = log::cursor_of(snapshot);
    const Stored stored = read_stored();
    if (stored.decoded.includes(seen)) return true;
    if (!board::has_board() || MyBgworkerEntry != nullptr) return false;
    const core::Duration limit = patience();
    const auto bytes = static_cast<double>(GetXLogInsertRecPtr() - stored.position);
    if (round_trip + core::Duration(static_cast<int64>(bytes / bytes_in_a_microsecond)) > limit) return false;

    const TimestampTz end = GetCurrentTimestamp() + limit.count();
    board::post(MyDatabaseId, board::decoder_job, true);
    for (;;) {
        const uint64 wakings = board::wakings();
        if (has_decoded(seen)) return true;
        if (GetCurrentTimestamp() >= end) return false;
        board::sleep_after(wakings, end);
    }
}

bool keep_slot_if_used() {
    if (is_any_from_wal()) return true;
    drop_slot_if(std::not_fn(is_any_from_wal));
    return false;
}

bool has_written(const std::vector<Oid>& tables) {
    return GetTopTransactionIdIfAny() != InvalidTransactionId &&
           std::ranges::any_of(tables, [](Oid table) { return pg::holds_lock(table, RowExclusiveLock); });
}

}  // namespace rollup::capture
