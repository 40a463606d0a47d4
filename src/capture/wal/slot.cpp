#include "capture/wal/slot.h"

#include "board/announce.h"
#include "capture/wal/plugin.h"
#include "catalog/own_tables.h"
#include "pg/catalog.h"
#include "pg/nodes.h"
#include "pg/quiet.h"
#include "pg/session.h"
#include "pg/spi.h"

namespace rollup::capture {
namespace {

pg::TextRows ask(const char* sql, const std::vector<pg::Text>& parameters) {
    pg::TextRows rows;
    pg::without_decoding_chatter([&] { pg::as_superuser([&] { rows = pg::execute_prepared(sql, parameters); }); });
    return rows;
}

// Each is held until the transaction ends. Dropping the slot takes both.
enum SlotLock { maker_lock = 2, holder_lock = 3 };

bool lock_slot(SlotLock which, LOCKMODE mode, bool only_try) {
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, MyDatabaseId, ExtensionRelationId, InvalidOid, which);
    return pg::call(LockAcquire, &tag, mode, false, only_try) != LOCKACQUIRE_NOT_AVAIL;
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

void require_logical_wal() {
    if (wal_level >= WAL_LEVEL_LOGICAL) return;
    pg::fail(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             {"capture from the WAL needs wal_level = logical", "",
              "Run ALTER SYSTEM SET wal_level = logical and restart the server, or use capture => 'trigger'."});
}

bool has_uncommitted_index(Oid table) {
    if (table == InvalidOid) return false;
    const pg::OpenRelation relation(table, AccessShareLock);
    const auto is_uncommitted = [](Oid index) {
        const auto facts = pg::relation_facts(index);
        return facts && TransactionIdIsCurrentTransactionId(facts->written_by);
    };
    return std::ranges::any_of(pg::items<Oid>(pg::call(RelationGetIndexList, relation.get())), is_uncommitted) ||
           has_uncommitted_index(relation->rd_rel->reltoastrelid);
}

// An errand does not wait for this session's locks, and cannot see its DDL. So it would write to the old files, and
// those that this transaction commits would lack the decoded changes.
void require_committed_indexes() {
    if (GetTopTransactionIdIfAny() == InvalidTransactionId) return;
    for (const char* name : {"log", "decoder"}) {
        if (!has_uncommitted_index(catalog::own_table(name))) continue;
        pg::fail(ERRCODE_INVALID_TRANSACTION_STATE,
                 {fmt::format("cannot decode the WAL in a transaction that has rebuilt an index of rollup.{}", name),
                  "The new index would lack the decoded changes.", "Commit first."});
    }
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
    lock_slot(maker_lock, ExclusiveLock, false);
    if (has_usable_slot()) return;
    can_use_slot_here() ? make_slot_here() : send_slot_errand(SlotTask::make);
    // No rollback drops a slot, so a worker must come and see whether it is wanted.
    board::announce_now(board::decoder_job);
}

void make_slot_here() {
    Assert(MyBgworkerEntry != nullptr && GetTopTransactionIdIfAny() == InvalidTransactionId);
    if (slot_state()) remove_slot();
    ask("SELECT pg_create_logical_replication_slot($1, 'rollup')", {slot_name()});
}

void hold_slot() { lock_slot(holder_lock, RowShareLock, false); }

void drop_slot_if(const std::function<bool()>& is_unused) {
    if (!slot_state() || !lock_slot(maker_lock, ExclusiveLock, true) || !lock_slot(holder_lock, ExclusiveLock, true))
        return;
    pg::call([] { AcceptInvalidationMessages(); });
    if (is_unused() && slot_state()) remove_slot();
}

void advance_slot_to(XLogRecPtr position) {
    Assert(MyBgworkerEntry != nullptr && GetTopTransactionIdIfAny() == InvalidTransactionId);
    await_release();
    ask("SELECT pg_replication_slot_advance($1, $2::pg_lsn)", {slot_name(), pg::lsn_text(position)});
}

void read_slot(XLogRecPtr position, XLogRecPtr end) {
    Assert(MyBgworkerEntry != nullptr && GetTopTransactionIdIfAny() == InvalidTransactionId);
    await_release();
    collect(position, [&] {
        ask("SELECT count(*) FROM pg_logical_slot_peek_binary_changes($1, $2::pg_lsn, NULL)",
            {slot_name(), pg::lsn_text(end)});
    });
}

bool can_use_slot_here() {
    return may_use_slot_here && GetTopTransactionIdIfAny() == InvalidTransactionId && !InSecurityRestrictedOperation();
}

void send_slot_errand(SlotTask task) {
    if (task == SlotTask::decode) require_committed_indexes();
    if (pg::send_errand("rollup decoder", "rollup_decoder_main", static_cast<uint64>(task))) return;
    pg::fail(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED, {"no background worker process is free to decode the WAL", "",
                                                    "Raise max_worker_processes and restart the server."});
}

}  // namespace rollup::capture
