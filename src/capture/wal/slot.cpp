#include "capture/wal/slot.h"

#include "board/announce.h"
#include "capture/wal/plugin.h"
#include "pg/catalog.h"
#include "pg/quiet.h"
#include "pg/spi.h"

namespace rollup::capture {
namespace {

enum Task : uint64 { make_task, advance_task, read_task };

// A decoded batch between processes. The bytes of the batch and of the marker follow.
struct Parcel {
    Oid delta;
    log::DeltaRow row;
};

pg::TextRows ask(const char* sql, const std::vector<pg::Text>& parameters) {
    pg::TextRows rows;
    pg::without_decoding_chatter([&] { pg::as_superuser([&] { rows = pg::execute_prepared(sql, parameters); }); });
    return rows;
}

// Held, until the transaction ends, by whoever makes or drops the slot.
LOCKTAG maker_lock() {
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, MyDatabaseId, ExtensionRelationId, InvalidOid, 2);
    return tag;
}

// A slot shows as usable a moment before its maker lets go of it.
void await_release() {
    constexpr int most_waits = 500;
    for (int waits = 0; waits < most_waits && slot_state().value_or(SlotState{}).active; waits++) {
        pg_usleep(10'000);
        pg::check_interrupts();
    }
}

void remove_slot() {
    await_release();
    ask("SELECT pg_drop_replication_slot($1)", {slot_name()});
}

std::string wrap(Oid delta, const log::DeltaRow& row) {
    const Parcel parcel{delta, row};
    std::string bytes(reinterpret_cast<const char*>(&parcel), sizeof parcel);
    for (const Datum value : {row.batch, row.marker}) {
        if (value == 0) continue;
        const varlena* whole = pg::call([&] { return PG_DETOAST_DATUM(value); });
        bytes.append(reinterpret_cast<const char*>(whole), VARSIZE(whole));
    }
    return bytes;
}

Parcel unwrap(std::string_view bytes) {
    Parcel parcel{};
    memcpy(&parcel, bytes.data(), sizeof parcel);
    bytes.remove_prefix(sizeof parcel);
    for (Datum* value : {&parcel.row.batch, &parcel.row.marker}) {
        if (*value == 0) continue;
        void* aligned = memcpy(pg::call(palloc, bytes.size()), bytes.data(), bytes.size());
        bytes.remove_prefix(VARSIZE(aligned));
        *value = PointerGetDatum(aligned);
    }
    return parcel;
}

void perform_here(const pg::ErrandArguments& arguments, const pg::Messenger& send) {
    Assert(MyBgworkerEntry != nullptr && GetTopTransactionIdIfAny() == InvalidTransactionId);
    const XLogRecPtr position = arguments[1];
    if (arguments[0] == make_task) {
        if (slot_state()) remove_slot();
        ask("SELECT pg_create_logical_replication_slot($1, 'rollup')", {slot_name()});
        return;
    }
    await_release();
    if (arguments[0] == advance_task) {
        ask("SELECT pg_replication_slot_advance($1, $2::pg_lsn)", {slot_name(), pg::lsn_text(position)});
        return;
    }
    const auto peek = [&] {
        ask("SELECT count(*) FROM pg_logical_slot_peek_binary_changes($1, $2::pg_lsn, NULL)",
            {slot_name(), pg::lsn_text(arguments[2])});
    };
    collect(position, peek, [&](Oid delta, const log::DeltaRow& row) { send(wrap(delta, row)); });
}

void perform(const pg::ErrandArguments& arguments, const pg::Messenger& receive = nullptr) {
    if (may_use_slot_here && GetTopTransactionIdIfAny() == InvalidTransactionId && !InSecurityRestrictedOperation())
        return perform_here(arguments, receive);
    if (pg::send_errand("rollup decoder", "rollup_decoder_main", arguments, receive)) return;
    pg::fail(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED, {"no background worker process is free to decode the WAL", "",
                                                    "Raise max_worker_processes and restart the server."});
}

void require_logical_wal() {
    if (wal_level >= WAL_LEVEL_LOGICAL) return;
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             {"capture from the WAL needs wal_level = logical", "",
              "Run ALTER SYSTEM SET wal_level = logical and restart the server, or use capture => 'trigger'."});
}

}  // namespace

std::string slot_name() { return fmt::format("rollup_{}", MyDatabaseId); }

std::optional<SlotState> slot_state() {
    if (max_replication_slots == 0 || pg::call(SearchNamedReplicationSlot, slot_name().c_str(), true) == nullptr)
        return std::nullopt;
    const pg::TextRows rows =
        ask("SELECT coalesce(restart_lsn - '0/0', 0), coalesce(confirmed_flush_lsn - '0/0', 0),"
            " plugin = 'rollup' AND wal_status <> 'lost' AND confirmed_flush_lsn IS NOT NULL, active"
            " FROM pg_replication_slots WHERE slot_name = $1",
            {slot_name()});
    if (rows.empty()) return std::nullopt;
    return SlotState{std::stoull(rows[0][0].value()), std::stoull(rows[0][1].value()), rows[0][2] == "t",
                     rows[0][3] == "t"};
}

bool has_usable_slot() { return slot_state().value_or(SlotState{}).usable; }

void require_wal_capture() {
    require_logical_wal();
    if (!superuser() && !pg::call(has_rolreplication, GetUserId())) {
        pg::fail(ERRCODE_INSUFFICIENT_PRIVILEGE,
                 {"permission denied to capture from the WAL", "It takes a replication slot.",
                  fmt::format("Run ALTER ROLE {} REPLICATION, or use capture => 'trigger'.",
                              pg::quote_name(pg::call(GetUserNameFromId, GetUserId(), false)))});
    }
    if (!slot_state() &&
        ask("SELECT count(*) < current_setting('max_replication_slots')::int FROM pg_replication_slots", {})[0][0] !=
            "t") {
        pg::fail(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED,
                 {"no replication slot is free for capture from the WAL", "",
                  "Raise max_replication_slots and restart the server, or drop a slot."});
    }
}

void make_slot() {
    if (has_usable_slot()) return;
    require_logical_wal();
    if (GetTopTransactionIdIfAny() != InvalidTransactionId) return;
    const LOCKTAG tag = maker_lock();
    pg::call(LockAcquire, &tag, ExclusiveLock, false, false);
    if (has_usable_slot()) return;
    perform({make_task});
    // No rollback drops a slot, so a worker must come and see whether it is wanted.
    board::announce_now(board::decoder_job);
}

void drop_slot() {
    const LOCKTAG tag = maker_lock();
    if (pg::call(LockAcquire, &tag, ExclusiveLock, false, true) != LOCKACQUIRE_NOT_AVAIL && slot_state()) remove_slot();
}

void advance_slot_to(XLogRecPtr position) { perform({advance_task, position}); }

void read_slot(XLogRecPtr position, XLogRecPtr end, const std::function<void(Oid delta, const log::DeltaRow&)>& store) {
    perform({read_task, position, end}, [&](std::string_view bytes) {
        const pg::ScratchMemory scratch;
        const Parcel parcel = unwrap(bytes);
        store(parcel.delta, parcel.row);
    });
}

void serve_slot_errand(Datum argument) { pg::serve_errand(argument, perform_here); }

}  // namespace rollup::capture
