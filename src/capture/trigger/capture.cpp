#include "capture/trigger/capture.h"

#include "capture/trigger/shortcut.h"
#include "capture/trigger/whole_table.h"
#include "catalog/triggers.h"
#include "core/sql.h"
#include "log/delta.h"
#include "pg/catalog.h"

namespace rollup::capture {
namespace {

log::RowValues values_of(const TupleTableSlot* row) { return {row->tts_values, row->tts_isnull}; }

// A batch belongs to one subtransaction and one command, so that every snapshot sees it just when it sees the change.
struct OpenBatch {
    Oid delta = InvalidOid;  // InvalidOid while it is unused
    int source = 0;
    SubTransactionId level = InvalidSubTransactionId;
    CommandId command = InvalidCommandId;
    int changes = 0;
    bool keeps_values = false;
    log::BatchWriter rows;
};

// Entries are used again, with their buffers, so that a row costs no allocation.
std::vector<OpenBatch>& batches() {
    static auto& list = *new std::vector<OpenBatch>;
    return list;
}

int open_batches = 0;

void close(OpenBatch& batch) {
    batch.delta = InvalidOid;
    batch.rows.shrink();
    open_batches--;
}

void store(OpenBatch& batch) {
    const Datum rows = batch.keeps_values ? batch.rows.finish() : 0;
    if (batch.changes > 0) {
        log::append(batch.delta, {GetCurrentStatementStartTimestamp(), batch.source, batch.changes, rows},
                    batch.command);
    }
    close(batch);
}

bool is_for(const OpenBatch& batch, const Target& target, SubTransactionId level) {
    return batch.delta == target.delta && batch.source == target.source && batch.level == level;
}

OpenBatch& find_or_begin(const Target& target, SubTransactionId level, CommandId command) {
    OpenBatch* unused = nullptr;
    for (OpenBatch& batch : batches()) {
        if (is_for(batch, target, level)) {
            if (batch.command == command) return batch;
            store(batch);
        }
        if (batch.delta == InvalidOid && unused == nullptr) unused = &batch;
    }
    OpenBatch& batch = unused != nullptr ? *unused : batches().emplace_back();
    batch.rows.begin(target.delta, target.columns);
    announce(target);
    batch.delta = target.delta;
    batch.source = target.source;
    batch.level = level;
    batch.command = command;
    batch.changes = 0;
    batch.keeps_values = target.keeps_values;
    open_batches++;
    return batch;
}

OpenBatch& batch_for(const Target& target, CommandId command) {
    const SubTransactionId level = GetCurrentSubTransactionId();
    if (target.last_batch < batches().size()) {
        OpenBatch& last = batches()[target.last_batch];
        if (is_for(last, target, level) && last.command == command) return last;
    }
    OpenBatch& batch = find_or_begin(target, level, command);
    target.last_batch = &batch - batches().data();
    return batch;
}

// Other triggers may have run commands of their own since the row was written.
CommandId command_of(TupleTableSlot* went, TupleTableSlot* came) {
    TupleTableSlot* row = came != nullptr ? came : went;
    if (!TTS_IS_BUFFERTUPLE(row) || reinterpret_cast<HeapTupleTableSlot*>(row)->tuple == nullptr)
        return GetCurrentCommandId(true);
    HeapTupleHeader header = reinterpret_cast<HeapTupleTableSlot*>(row)->tuple->t_data;
    return came != nullptr ? HeapTupleHeaderGetCmin(header) : HeapTupleHeaderGetCmax(header);
}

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
    capture_row(event.tg_relation, targets_of(event.tg_relation), went, came, pg::call(command_of, went, came));
}

}  // namespace

void mark(const Target& target, const std::string& reason, CommandId command) {
    log::append(target.delta, {GetCurrentStatementStartTimestamp(), target.source, 0, 0, pg::to_text(reason)}, command);
    announce(target);
}

void add(const Target& target, const TupleTableSlot* row, bool came, CommandId command) {
    OpenBatch& batch = batch_for(target, command);
    if (target.keeps_values && !batch.rows.add(target.columns, values_of(row), came)) {
        mark(target, "a changed row was too large to keep", command);
    } else if (++batch.changes == log::max_batch_changes || batch.rows.is_full()) {
        store(batch);
    }
}

void capture_row(Relation table, const Targets& targets, TupleTableSlot* went, TupleTableSlot* came,
                 CommandId command) {
    pg::call([&] {
        if (went != nullptr) slot_getsomeattrs(went, targets.last_attribute);
        if (came != nullptr) slot_getsomeattrs(came, targets.last_attribute);
    });
    if (awaits_truncation(table)) {
        for (const Target& target : targets.list) mark(target, "a table was written as it was truncated", command);
    }
    for (const Target& target : targets.list) {
        if (target.from_wal ||
            (went != nullptr && came != nullptr && !log::differ(target.columns, values_of(went), values_of(came))))
            continue;
        if (went != nullptr) add(target, went, false, command);
        if (came != nullptr) add(target, came, true, command);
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

bool has_open_batches() { return open_batches > 0; }

void flush(Flush which) {
    if (open_batches == 0 || IsInParallelMode()) return;
    const SubTransactionId level = GetCurrentSubTransactionId();
    for (OpenBatch& batch : batches()) {
        if (batch.delta != InvalidOid && batch.level == level && (which == Flush::all || !is_writing(batch.command)))
            store(batch);
    }
}

void discard(SubTransactionId since) {
    std::erase_if(truncating(), [&](const Truncation& truncation) { return truncation.level >= since; });
    discard_shortcuts(since);
    if (open_batches == 0) return;
    for (OpenBatch& batch : batches()) {
        if (batch.delta != InvalidOid && batch.level >= since) close(batch);
    }
}

bool is_behind(Oid delta, const std::vector<Oid>& tables) {
    if (GetTopTransactionIdIfAny() == InvalidTransactionId) return false;
    flush();
    if (delta != InvalidOid && std::ranges::count(batches(), delta, &OpenBatch::delta) > 0) return true;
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
