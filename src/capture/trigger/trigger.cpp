#include "capture/trigger/trigger.h"

#include "capture/trigger/shortcut.h"
#include "capture/trigger/whole_table.h"
#include "catalog/triggers.h"
#include "core/sql.h"
#include "pg/catalog.h"

namespace rollup::capture {
namespace {

// A table, with its file, whose rows a TRUNCATE has captured. Other triggers of that command still find the rows there.
struct Truncation {
    Oid table;
    Oid file;
    SubTransactionId level;
};

std::vector<Truncation>& truncating() {
    static auto& list = *new std::vector<Truncation>;
    return list;
}

bool awaits_truncation(Relation table) {
    return std::ranges::any_of(truncating(), [&](const Truncation& truncation) {
        return truncation.table == table->rd_id && truncation.file == table->rd_rel->relfilenode;
    });
}

void on_row_event(const TriggerData& event) {
    const bool inserted = TRIGGER_FIRED_BY_INSERT(event.tg_event);
    TupleTableSlot* went = inserted ? nullptr : event.tg_trigslot;
    TupleTableSlot* came = inserted                                  ? event.tg_trigslot
                           : TRIGGER_FIRED_BY_UPDATE(event.tg_event) ? event.tg_newslot
                                                                     : nullptr;
    const Targets& targets = targets_of(event.tg_relation);
    const CommandId command = pg::call([&] {
        load_values(targets, went, came);
        return command_of(went, came);
    });
    capture_row(event.tg_relation, targets, went, came, command);
}

}  // namespace

void load_values(const Targets& targets, TupleTableSlot* went, TupleTableSlot* came) {
    if (went != nullptr) slot_getsomeattrs(went, targets.last_attribute);
    if (came != nullptr) slot_getsomeattrs(came, targets.last_attribute);
}

CommandId command_of(TupleTableSlot* went, TupleTableSlot* came) {
    TupleTableSlot* row = came != nullptr ? came : went;
    if (!TTS_IS_BUFFERTUPLE(row) || reinterpret_cast<HeapTupleTableSlot*>(row)->tuple == nullptr)
        return GetCurrentCommandId(true);
    HeapTupleHeader header = reinterpret_cast<HeapTupleTableSlot*>(row)->tuple->t_data;
    // HeapTupleHeaderGetCmin() asserts what COPY FREEZE makes untrue.
    if (came != nullptr && (header->t_infomask & HEAP_COMBOCID) == 0) return HeapTupleHeaderGetRawCommandId(header);
    return came != nullptr ? HeapTupleHeaderGetCmin(header) : HeapTupleHeaderGetCmax(header);
}

void capture_row(Relation table, const Targets& targets, const TupleTableSlot* went, const TupleTableSlot* came,
                 CommandId command) {
    if (awaits_truncation(table)) {
        for (const Target& target : targets.list) mark(target, "a table was written as it was truncated", command);
    }
    for (const Target& target : targets.list) {
        if (!target.from_wal) add_change(target, went, came, command);
    }
}

bool is_open(Oid table) {
    return pg::call([&] {
        Relation relation = RelationIdGetRelation(table);
        const bool by_others = relation != nullptr && relation->rd_refcnt > 1;
        if (relation != nullptr) RelationClose(relation);
        return by_others;
    });
}

void on_trigger(const TriggerData& event) {
    // A second trigger with this function would count each row twice.
    const bool for_row = TRIGGER_FIRED_FOR_ROW(event.tg_event);
    if (strcmp(event.tg_trigger->tgname, for_row ? catalog::row_trigger_name : catalog::truncate_trigger_name) != 0)
        return;
    if (for_row) {
        if (TRIGGER_FIRED_AFTER(event.tg_event)) on_row_event(event);
        return;
    }
    capture_truncation(event.tg_relation->rd_id);
    truncating().push_back(
        {event.tg_relation->rd_id, event.tg_relation->rd_rel->relfilenode, GetCurrentSubTransactionId()});
}

size_t truncations_under_way() { return truncating().size(); }

void end_truncations(size_t before) { truncating().resize(std::min(before, truncating().size())); }

void discard(SubTransactionId since) {
    std::erase_if(truncating(), [&](const Truncation& truncation) { return truncation.level >= since; });
    discard_shortcuts(since);
    discard_batches(since);
}

bool is_behind(const std::vector<Oid>& tables) {
    if (GetTopTransactionIdIfAny() == InvalidTransactionId) return false;
    flush();
    const auto is_in_open_batch = [](Oid table) {
        return has_open_batch_of(table) || std::ranges::any_of(pg::ancestors(table), has_open_batch_of);
    };
    if (has_open_batches() && std::ranges::any_of(tables, is_in_open_batch)) return true;
    // A deferred constraint is a pending event too, but one that outlasts its statement.
    const bool in_trigger = DatumGetInt32(pg::call([] { return OidFunctionCall0(F_PG_TRIGGER_DEPTH); })) > 0;
    return std::ranges::any_of(tables, [&](Oid table) {
        if (is_being_written(table)) return true;
        if (AfterTriggerPendingOnRel(table)) return in_trigger || is_open(table);
        return in_trigger && !truncating().empty() && is_open(table) &&
               awaits_truncation(pg::OpenRelation(table, NoLock).get());
    });
}

}  // namespace rollup::capture
